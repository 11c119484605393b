import { PerCandidates } from './candidates';
import type { RuleType } from './rule-type';
import { Shares } from './shares';

/** Any instance, with a chance in proportion to its weight. */
export const weightedRandom: RuleType = {
  create(_options, context) {
    const sharesOf = new PerCandidates((candidates) => new Shares(candidates));
    return {
      choose(candidates) {
        const shares = sharesOf.get(candidates);
        return shares.at(context.random() * shares.total);
      },
    };
  },
};
