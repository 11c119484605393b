import type { Instance, Rule } from './rule';
import type { RuleType } from './rule-type';
import { SmoothRounds } from './smooth-rounds';

/** nginx's `least_conn`: the fewest calls in flight per unit of weight. Ties go by weight. */
class LeastConnectionsRule implements Rule {
  private readonly rounds = new SmoothRounds();

  choose(candidates: readonly Instance[]): Instance {
    let lowest = Infinity;
    let ties: Instance[] = [];
    for (const instance of candidates) {
      const load = instance.activeCalls / instance.weight;
      if (load > lowest) continue;
      if (load < lowest) ties = [];
      lowest = load;
      ties.push(instance);
    }
    return this.rounds.next(ties);
  }
}

export const leastConnections: RuleType = { create: () => new LeastConnectionsRule() };
