import type { Random } from './clock';

/** Times are milliseconds. */
export interface Backoff {
  readonly initial: number;
  readonly max: number;
  readonly multiplier: number;
}

/** The wait after `earlierWaits` others, jittered by ±20% so that clients do not move in step. */
export function backoffDelay(backoff: Backoff, earlierWaits: number, random: Random): number {
  const delay = Math.min(backoff.initial * backoff.multiplier ** earlierWaits, backoff.max);
  return backoff.initial === 0 ? 0 : delay * (0.8 + 0.4 * random());
}
