import { instanceAt } from './candidates';
import type { RuleType } from './rule-type';

/** Any instance, each as likely as the next. */
export const random: RuleType = {
  create: (_options, context) => ({
    choose: (candidates) =>
      instanceAt(candidates, Math.floor(context.random() * candidates.length)),
  }),
};
