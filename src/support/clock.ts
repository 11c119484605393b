import { performance } from 'node:perf_hooks';

/** A pending callback. It keeps the process alive until it fires, is cancelled or is unref'd. */
export interface Timer {
  cancel(): void;
  unref(): this;
}

/** Monotonic time in milliseconds, so a jump of the wall clock changes nothing. */
export interface Clock {
  now(): number;
  /** The callback may run up to a millisecond early, as Node's timers do. */
  after(delayMs: number, callback: () => void): Timer;
}

/** A stall of this process shows only as a late timer, so a wait to connect is timed in slices. */
export const CONNECT_SLICES = 4;

/** Returns a number in [0, 1). */
export type Random = () => number;

// Node fires a longer timeout at once.
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

class SystemTimer implements Timer {
  private handle!: NodeJS.Timeout;

  constructor(delayMs: number, callback: () => void) {
    this.arm(delayMs, callback);
  }

  private arm(delayMs: number, callback: () => void): void {
    if (delayMs <= LONGEST_TIMEOUT_MS) {
      // Whole numbers let Node keep equal delays in one list.
      this.handle = setTimeout(callback, Math.max(1, Math.ceil(delayMs)));
      return;
    }
    this.handle = setTimeout(() => {
      const keepsAlive = this.handle.hasRef();
      this.arm(delayMs - LONGEST_TIMEOUT_MS, callback);
      if (!keepsAlive) this.unref();
    }, LONGEST_TIMEOUT_MS);
  }

  cancel(): void {
    clearTimeout(this.handle);
  }

  unref(): this {
    this.handle.unref();
    return this;
  }
}

export const systemClock: Clock = {
  now: () => performance.now(),
  after: (delayMs, callback) => new SystemTimer(delayMs, callback),
};
