import type { Clock, Timer } from '../support/clock';

// Node's timers may fire this much early.
const EARLY_MS = 1;

/** An attempt's one timer. Moving its end later costs nothing until the old end is reached. */
export class AttemptTimer {
  private timer: Timer | undefined = undefined;
  private firesAt = Infinity;
  private endsAt = Infinity;

  constructor(
    private readonly clock: Clock,
    private readonly owner: { timerExpired(): void },
  ) {}

  /** With Infinity it never fires, but still keeps the process alive. */
  set(endsAt: number, now: number): void {
    this.endsAt = endsAt;
    if (this.timer && this.firesAt <= endsAt) return;
    this.timer?.cancel();
    this.firesAt = endsAt;
    this.timer = this.clock.after(endsAt - now, () => this.fired());
  }

  clear(): void {
    this.timer?.cancel();
    this.timer = undefined;
  }

  private fired(): void {
    this.timer = undefined;
    const now = this.clock.now();
    if (this.endsAt - now > EARLY_MS) this.set(this.endsAt, now);
    else this.owner.timerExpired();
  }
}
