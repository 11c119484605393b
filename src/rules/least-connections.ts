import type { Instance, Rule } from './rule';
import type { RuleType } from './rule-type';
import { SmoothRounds } from './smooth-rounds';

/** nginx's `least_conn`: the fewest calls in flight per unit of weight. Ties go by weight. */
class LeastConnectionsRule implements Rule {
  private readonly rounds = new SmoothRounds();

  choose(candidates: readonly Instance[]): Instance {
    let lowest = Infinity;
    let ties = 0;
    for (const instance of candidates) {
      const load = loadOf(instance);
      if (load < lowest) {
        lowest = load;
        ties = 0;
      }
      if (load === lowest) ties++;
    }
    if (ties === candidates.length) return this.rounds.next(candidates);
    return this.rounds.next(candidates.filter((instance) => loadOf(instance) === lowest));
  }
}

function loadOf(instance: Instance): number {
  return instance.activeCalls / instance.weight;
}

export const leastConnections: RuleType = { create: () => new LeastConnectionsRule() };
