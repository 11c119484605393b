import { instanceAt, PerCandidates } from './candidates';
import type { Instance } from './rule';

/**
 * Takes turns. With one shared counter, retries and zones would skip the same instances again and
 * again, so each array of candidates has a cursor of its own. A new array starts at the member that
 * has gone longest without starting one, which makes one-off arrays take turns too.
 */
export class Rotation {
  private readonly cursors = new PerCandidates((candidates) => ({ index: this.start(candidates) }));
  /** By position in the list. */
  private readonly lastStart: number[] = [];
  private starts = 0;

  next(candidates: readonly Instance[]): Instance {
    const cursor = this.cursors.get(candidates);
    const chosen = instanceAt(candidates, cursor.index);
    cursor.index = (cursor.index + 1) % candidates.length;
    return chosen;
  }

  /** The next in turn among those of the lowest cost. A cost of 0 ends the search. */
  cheapest(
    candidates: readonly Instance[],
    costOf: (instance: Instance, lowestSoFar: number) => number,
  ): Instance {
    const cursor = this.cursors.get(candidates);
    let index = cursor.index;
    let best = index;
    let lowest = Infinity;
    do {
      const cost = costOf(instanceAt(candidates, index), lowest);
      if (cost < lowest) {
        lowest = cost;
        best = index;
      }
      if (++index === candidates.length) index = 0;
    } while (lowest > 0 && index !== cursor.index);
    cursor.index = (best + 1) % candidates.length;
    return instanceAt(candidates, best);
  }

  private start(candidates: readonly Instance[]): number {
    let first = 0;
    let oldest = Infinity;
    for (let index = 0; index < candidates.length && oldest > 0; index++) {
      const started = this.lastStart[instanceAt(candidates, index).position] ?? 0;
      if (started < oldest) {
        oldest = started;
        first = index;
      }
    }
    this.lastStart[instanceAt(candidates, first).position] = ++this.starts;
    return first;
  }
}
