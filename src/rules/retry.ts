import * as v from 'valibot';
import { duration } from '../support/values';
import type { RuleSettings, RuleType } from './rule-type';

/** Its sub-rule, but a call that finds every instance down waits a while for one to come back. */
export const retry: RuleType<{ subRule: RuleSettings; maxRetryMillis: number }> = {
  options: (anyRule) => ({
    subRule: v.pipe(
      v.optional(anyRule, 'RoundRobinRule'),
      v.description('The rule that chooses. Default RoundRobinRule.'),
    ),
    maxRetryMillis: v.pipe(
      v.optional(duration, 500),
      v.description('How long a call waits when every instance is down. Default 500 ms.'),
    ),
  }),
  create(options, _context, createSubRule) {
    const subRule = createSubRule(options.subRule);
    return {
      choose: (candidates, call) => subRule.choose(candidates, call),
      update: (instances) => subRule.update?.(instances),
      key: subRule.key,
      sticky: subRule.sticky,
      affinity: subRule.affinity,
      patience: Math.max(options.maxRetryMillis, subRule.patience ?? 0),
    };
  },
};
