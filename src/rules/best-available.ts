import { Rotation } from './rotation';
import type { Instance } from './rule';
import type { RuleType } from './rule-type';

const activeCalls = (instance: Instance): number => instance.activeCalls;

/** The instance with the fewest calls in flight. Ties take turns. */
export const bestAvailable: RuleType = {
  create() {
    const rotation = new Rotation();
    return { choose: (candidates) => rotation.cheapest(candidates, activeCalls) };
  },
};
