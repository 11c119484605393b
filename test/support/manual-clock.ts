import type { Clock, Timer } from '../../src/support/clock';

interface Pending {
  at: number;
  callback: () => void;
  keepsAlive: boolean;
}

/** A clock that moves only when a test says so. */
export class ManualClock implements Clock {
  // Latest first, so that the next timer is popped from the end.
  private readonly pending: Pending[] = [];

  constructor(private time = 0) {}

  now(): number {
    return this.time;
  }

  after(delayMs: number, callback: () => void): Timer {
    const entry = { at: this.time + Math.max(0, delayMs), callback, keepsAlive: true };
    this.pending.splice(this.firstDueBy(entry.at), 0, entry);
    return {
      cancel: () => {
        const index = this.pending.indexOf(entry, this.firstDueBy(entry.at));
        if (index >= 0) this.pending.splice(index, 1);
      },
      unref() {
        entry.keepsAlive = false;
        return this;
      },
    };
  }

  /** Runs every timer that falls due, in order, each at its own time. */
  advance(milliseconds: number): void {
    const end = this.time + milliseconds;
    while (this.pending.length > 0 && this.pending.at(-1)!.at <= end) {
      const next = this.pending.pop()!;
      this.time = Math.max(this.time, next.at);
      next.callback();
    }
    this.time = end;
  }

  /** Lets time pass as a blocked event loop does: what fell due runs late, at the next `advance`. */
  stall(milliseconds: number): void {
    this.time += milliseconds;
  }

  /** Timers that have neither fired nor been cancelled. */
  get timers(): number {
    return this.pending.length;
  }

  /** The time left on each timer that would keep a process alive, soonest first. */
  get waits(): number[] {
    const alive = this.pending.filter((entry) => entry.keepsAlive);
    return alive.map((entry) => entry.at - this.time).reverse();
  }

  private firstDueBy(time: number): number {
    let [low, high] = [0, this.pending.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.pending[middle].at > time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
