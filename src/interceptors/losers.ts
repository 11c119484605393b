import type { Clock, Timer } from '../support/clock';
import { lost } from './attempt';
import type { Attempt } from './attempt';

// nghttp2 closes a connection after 1,000 resets, which it forgives at 33 a second. Staying well
// under that leaves room for the resets of timeouts and of the user's own cancels.
const BURST = 200;
const CANCEL_EVERY_MS = 100;

interface Pace {
  /** When the allowance will be whole again. */
  restedAt: number;
  waiting: Attempt[];
  timer: Timer | undefined;
}

/** Cancels the attempts that lost a hedged call, no faster than a connection will bear. */
export class Losers {
  private readonly paces = new WeakMap<object, Pace>();
  private readonly backedUp = new Set<Pace>();

  constructor(private readonly clock: Clock) {}

  dismiss(attempt: Attempt): void {
    attempt.abandon();
    if (!attempt.wasSent) return attempt.cancel(lost());
    const connection = attempt.instance ?? this;
    const pace = this.paces.get(connection) ?? {
      restedAt: -Infinity,
      waiting: [],
      timer: undefined,
    };
    this.paces.set(connection, pace);
    pace.waiting.push(attempt);
    if (!pace.timer) this.drain(pace);
  }

  /** The connections are closing anyway. */
  cancelAll(): void {
    for (const pace of this.backedUp) {
      pace.timer?.cancel();
      for (const attempt of pace.waiting.splice(0)) attempt.cancel(lost());
    }
    this.backedUp.clear();
  }

  // Most of those that wait finish by themselves first, and then cost no reset at all.
  private drain(pace: Pace): void {
    const now = this.clock.now();
    pace.restedAt = Math.max(pace.restedAt, now);
    pace.waiting = pace.waiting.filter((attempt) => !attempt.done);
    while (pace.waiting.length > 0 && pace.restedAt - now < BURST * CANCEL_EVERY_MS) {
      pace.restedAt += CANCEL_EVERY_MS;
      pace.waiting.shift()!.cancel(lost());
    }
    if (pace.waiting.length > 0) {
      pace.timer = this.clock.after(CANCEL_EVERY_MS, () => this.drain(pace)).unref();
      this.backedUp.add(pace);
    } else {
      pace.timer = undefined;
      this.backedUp.delete(pace);
    }
  }
}
