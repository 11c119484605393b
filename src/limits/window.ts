import type { Counter } from './counter';
import { Ring } from './ring';

interface WindowSettings {
  readonly limit: number;
  readonly window: number;
  /** Absent for a fixed window, which is a sliding window of one bucket. */
  readonly buckets?: number;
}

export class WindowCounter implements Counter<WindowSettings> {
  private limit: number;
  private calls: Ring;

  constructor({ limit, window, buckets = 1 }: WindowSettings) {
    this.limit = limit;
    this.calls = new Ring(window, buckets);
  }

  configure({ limit, window, buckets = 1 }: WindowSettings, now: number): void {
    this.limit = limit;
    if (window === this.calls.window && buckets === this.calls.buckets) return;
    const used = this.calls.total(now);
    this.calls = new Ring(window, buckets);
    this.calls.add(now, used);
  }

  delay(now: number, ahead: number): number {
    return this.limit === 0 ? Infinity : this.calls.timeUntil(this.limit - ahead - 1, now);
  }

  take(now: number): undefined {
    this.calls.add(now, 1);
  }

  explain(): string {
    return `its limit of ${this.limit} per ${this.calls.window} ms is used up`;
  }

  figures(now: number): { limit: number; used: number } {
    return { limit: this.limit, used: this.calls.total(now) };
  }
}
