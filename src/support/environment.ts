import type { Clock, Random } from './clock';
import type { RibbonEvent } from './events';

/** What every part of one channel takes from outside, so that tests can replace it. */
export interface Environment {
  readonly clock: Clock;
  readonly random: Random;
  /** Never throws, and never runs the user's code before it returns. */
  readonly emit: (event: RibbonEvent) => void;
}
