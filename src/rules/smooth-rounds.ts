import { instanceAt } from './candidates';
import type { Instance } from './rule';

/** Instances that compete with each other stay within about two turns of one another. */
const MAX_LEAD_IN_TURNS = 16;

/** nginx's smooth weighted round robin: weights 3, 2 and 1 give A B A C B A. */
export class SmoothRounds {
  /** By position in the list. */
  private readonly scores: number[] = [];

  next(candidates: readonly Instance[]): Instance {
    const { scores } = this;
    let best = instanceAt(candidates, 0);
    let highest = -Infinity;
    let lowest = Infinity;
    let total = 0;
    for (const instance of candidates) {
      const score = (scores[instance.position] ?? 0) + instance.weight;
      scores[instance.position] = score;
      total += instance.weight;
      if (score < lowest) lowest = score;
      if (score > highest) {
        highest = score;
        best = instance;
      }
    }
    if (highest - lowest <= MAX_LEAD_IN_TURNS * total) {
      scores[best.position] = highest - total;
      return best;
    }
    // The lead was built up beside a far heavier instance that has gone. Paying it off would send
    // thousands of calls in a row to one instance.
    for (const instance of candidates) scores[instance.position] = 0;
    return this.next(candidates);
  }
}
