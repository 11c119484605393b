import { NEGLIGIBLE_MS } from './counter';

/** A sum over a moving window, kept in clock-aligned buckets, in amortised constant time. */
export class Ring {
  private readonly width: number;
  private readonly amounts: number[];
  private sum = 0;
  private newest = 0;
  /** The oldest bucket that may hold anything. Buckets are numbered from the clock's zero. */
  private oldest = 0;

  constructor(
    readonly window: number,
    readonly buckets: number,
  ) {
    this.width = window / buckets;
    this.amounts = Array.from({ length: buckets }, () => 0);
  }

  total(now: number): number {
    const current = Math.floor(now / this.width);
    if (current <= this.newest) return this.sum;
    this.newest = current;
    while (this.sum > 0 && this.oldest <= current) {
      const slot = this.oldest % this.buckets;
      if (this.amounts[slot] !== 0 && this.oldest > current - this.buckets) break;
      this.sum -= this.amounts[slot]!;
      this.amounts[slot] = 0;
      this.oldest++;
    }
    return this.sum;
  }

  /** `amount` is a whole number, so that the sum never drifts. */
  add(now: number, amount: number): void {
    if (this.total(now) === 0) this.oldest = this.newest;
    this.amounts[this.newest % this.buckets]! += amount;
    this.sum += amount;
  }

  /** The time until the total is at most `ceiling`, or else until the window is empty. */
  timeUntil(ceiling: number, now: number): number {
    let left = this.total(now);
    if (left <= ceiling) return 0;
    let bucket = left === 0 ? this.newest : this.oldest;
    for (; bucket < this.newest; bucket++) {
      left -= this.amounts[bucket % this.buckets]!;
      if (left <= ceiling) break;
    }
    // Rounding must not turn "no room" into "no wait".
    return Math.max(NEGLIGIBLE_MS, (bucket + this.buckets) * this.width - now);
  }

  largestBucket(now: number): number {
    return this.total(now) === 0 ? 0 : Math.max(...this.amounts);
  }
}

/** The last second as Sentinel counts it: two buckets of half a second. */
export function lastSecond(): Ring {
  return new Ring(1000, 2);
}
