/** What every algorithm has in common. Times are milliseconds. */
import type { ReadTimeoutSettings } from '../support/read-timeout';

/** How a call ended. `answered` is an application error, which says nothing of the fleet. */
export type Outcome = 'ok' | 'answered' | 'failed' | 'timedOut' | 'cancelled';

/** Tells a counter, once, that a call it admitted has ended. */
export type Release = (outcome: Outcome, now: number) => void;

/** What a counter may know of the method that is called. */
export interface Route extends ReadTimeoutSettings {
  /** `shop.Stock/Get` */
  readonly method: string;
  readonly unary: boolean;
}

/** Asking is apart from taking, so that a call takes from all of its limits or from none. */
export interface Counter<Settings = unknown> {
  /** How long a call may queue for it. */
  readonly maxWait?: number;
  /** Room comes when a call ends, so `delay` is only an estimate. */
  readonly freedByCalls?: boolean;
  /** It has state that must not be forgotten, such as calls in flight. */
  readonly busy?: boolean;
  /**
   * The time until there is room for a call that has `ahead` others before it: 0 for now, Infinity
   * for never, undefined while the counter has to ask elsewhere.
   */
  delay(now: number, ahead: number, route: Route): number | undefined;
  take(now: number, route: Route, deadline: number): Release | undefined;
  /** Changes the settings and keeps the count. */
  configure(settings: Settings, now: number): void;
  /** Why there is no room. */
  explain(now: number): string;
  /** For the snapshot. */
  figures(now: number): Record<string, string | number | boolean>;
  close?(): void;
}

/** A wait below this is rounding error. */
export const NEGLIGIBLE_MS = 1e-4;

export function significant(delay: number): number {
  return delay > NEGLIGIBLE_MS ? delay : 0;
}
