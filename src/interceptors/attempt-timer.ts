import { CONNECT_SLICES } from '../support/clock';
import type { Clock, Timer } from '../support/clock';

/** What an attempt was waiting for when its time ran out. */
export type Phase = 'connection' | 'credentials' | 'answer' | 'dismissal';

/** Milliseconds. `deadline` is a time on the clock; the others are lengths. */
export interface TimeLimits {
  readonly clock: Clock;
  readonly connectTimeout: number;
  readonly readTimeout: number;
  readonly deadline: number;
}

// Node's timers may fire this much early.
const EARLY_MS = 1;
const LONGEST_DISMISSAL_MS = 10_000;

/** An attempt's one timer, which bounds each phase in turn. */
export class AttemptTimer {
  private phase: Phase = 'connection';
  private timer: Timer | undefined = undefined;
  private firesAt = Infinity;
  private endsAt = Infinity;
  private connectBy: number | undefined = undefined;

  constructor(
    private readonly limits: TimeLimits,
    private readonly owner: { timedOut(phase: Phase): void },
  ) {}

  /** All of an attempt's waits share one `connectTimeout`. An endless one keeps the process alive. */
  awaitConnection(endless: boolean, now: number): void {
    if (this.timer && this.phase === 'connection') return;
    this.phase = 'connection';
    this.connectBy ??= endless ? Infinity : now + this.limits.connectTimeout;
    this.clear();
    this.set(this.connectBy, now);
  }

  awaitCredentials(now: number): void {
    const { readTimeout, connectTimeout } = this.limits;
    // Credentials nearly always come at once, so the timer is set for the phase after this one.
    this.awaitAnswer(now);
    this.phase = 'credentials';
    this.endsAt = now + Math.max(readTimeout, connectTimeout);
  }

  awaitAnswer(now: number): void {
    const endsAt = now + this.limits.readTimeout;
    this.phase = 'answer';
    // The call's own timer covers a read timeout that would come after its deadline.
    if (endsAt < this.limits.deadline) this.set(endsAt, now);
    else this.clear();
  }

  /** The attempt has lost, and may outlive its call and the call's timer. */
  awaitDismissal(now: number): void {
    const endsAt = Math.min(this.limits.deadline, now + LONGEST_DISMISSAL_MS);
    if (this.timer && this.endsAt <= endsAt) return;
    this.phase = 'dismissal';
    this.set(endsAt, now);
  }

  clear(): void {
    this.timer?.cancel();
    this.timer = undefined;
  }

  /** Moving the end later costs nothing until the old end is reached. */
  private set(endsAt: number, now: number): void {
    this.endsAt = endsAt;
    if (this.timer && this.firesAt <= endsAt) return;
    this.timer?.cancel();
    const sliced = this.phase === 'connection' && endsAt !== Infinity;
    const slice = sliced ? this.limits.connectTimeout / CONNECT_SLICES : Infinity;
    const delay = Math.min(endsAt - now, slice);
    this.firesAt = now + delay;
    this.timer = this.limits.clock.after(delay, () => this.fired());
  }

  private fired(): void {
    this.timer = undefined;
    const now = this.limits.clock.now();
    // Time in which this process could not run says nothing about the network.
    if (this.phase === 'connection')
      this.connectBy = this.endsAt += Math.max(0, now - this.firesAt);
    if (this.endsAt - now > EARLY_MS) this.set(this.endsAt, now);
    else this.owner.timedOut(this.phase);
  }
}
