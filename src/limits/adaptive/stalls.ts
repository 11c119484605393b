import type { Clock, Timer } from '../../support/clock';

const TICK_MS = 10;
/** A tick may be this late on a loop that is merely busy. */
const SLACK_MS = 10;

/**
 * Adds up the time for which this process's event loop was held up. An answer that sits unread in
 * a socket looks late, but the fleet is not to blame.
 */
export class Stalls {
  private past = 0;
  private previous = 0;
  private stalledFrom = Infinity;
  private timer: Timer | undefined = undefined;

  constructor(private readonly clock: Clock) {}

  /** Includes a stall whose tick has yet to run. */
  total(now: number): number {
    return this.past + Math.max(0, now - this.stalledFrom);
  }

  /** The length of the stall that has just ended. */
  latest(now: number): number {
    return Math.max(this.previous, now - this.stalledFrom);
  }

  watch(now: number): void {
    this.rest(now);
    this.stalledFrom = now + TICK_MS + SLACK_MS;
    this.timer = this.clock.after(TICK_MS, () => this.watch(this.clock.now())).unref();
  }

  rest(now: number): void {
    this.previous = Math.max(0, now - this.stalledFrom);
    this.past += this.previous;
    this.stalledFrom = Infinity;
    this.timer?.cancel();
  }
}
