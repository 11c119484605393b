import { Rotation } from './rotation';
import type { RuleType } from './rule-type';

/** Each instance in turn, in list order. */
export const roundRobin: RuleType = {
  create() {
    const rotation = new Rotation();
    return { choose: (candidates) => rotation.next(candidates) };
  },
};
