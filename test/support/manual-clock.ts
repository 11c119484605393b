import type { Clock, Timer } from '../../src/support/clock';

interface Pending {
  at: number;
  callback: () => void;
  keepsAlive: boolean;
}

/** A clock that moves only when a test says so. */
export class ManualClock implements Clock {
  private readonly pending = new Set<Pending>();

  constructor(private time = 0) {}

  now(): number {
    return this.time;
  }

  after(delayMs: number, callback: () => void): Timer {
    const entry = { at: this.time + Math.max(0, delayMs), callback, keepsAlive: true };
    this.pending.add(entry);
    return {
      cancel: () => void this.pending.delete(entry),
      unref() {
        entry.keepsAlive = false;
        return this;
      },
    };
  }

  /** Runs every timer that falls due, in order, each at its own time. */
  advance(milliseconds: number): void {
    const end = this.time + milliseconds;
    for (;;) {
      let next: Pending | undefined;
      for (const entry of this.pending) if (!next || entry.at < next.at) next = entry;
      if (!next || next.at > end) break;
      this.pending.delete(next);
      this.time = next.at;
      next.callback();
    }
    this.time = end;
  }

  /** Timers that have neither fired nor been cancelled. */
  get timers(): number {
    return this.pending.size;
  }

  /** The time left on each timer that would keep a process alive, soonest first. */
  get waits(): number[] {
    const alive = [...this.pending].filter((entry) => entry.keepsAlive);
    return alive.map((entry) => entry.at - this.time).sort((a, b) => a - b);
  }
}
