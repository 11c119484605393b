/**
 * The warm-up of Guava's RateLimiter. Idle time is stored as permits, and stored permits cost more
 * than fresh ones: three intervals each when the store is full, falling to one when it is half
 * empty. Each call pays for the one before it.
 */
import { significant } from './counter';
import type { Counter } from './counter';
import type { BucketSettings } from './token-bucket';

export class WarmUpBucket implements Counter<BucketSettings & { warmUp: number }> {
  maxWait = 0;
  private rate = 0;
  private warmUp = 0;
  /** How full the store is, from 0 to 1. As a share, it holds across a change of rate. */
  private coldness = 1;

  constructor(
    settings: BucketSettings & { warmUp: number },
    private freeAt: number,
  ) {
    this.configure(settings, freeAt);
  }

  configure(settings: BucketSettings & { warmUp: number }, now: number): void {
    if (this.freeAt > now && settings.rate > 0) {
      this.freeAt = now + ((this.freeAt - now) * this.rate) / settings.rate;
    }
    this.rate = settings.rate;
    this.warmUp = settings.warmUp;
    this.maxWait = settings.maxWait;
  }

  delay(now: number, ahead: number): number {
    if (this.rate === 0) return Infinity;
    return significant(Math.max(0, this.freeAt - now) + this.cost(this.coldnessAt(now), ahead));
  }

  take(now: number): undefined {
    const coldness = this.coldnessAt(now);
    this.freeAt = Math.max(this.freeAt, now) + this.cost(coldness, 1);
    this.coldness = Math.max(0, coldness - 1000 / this.rate / this.warmUp);
  }

  explain(now: number): string {
    const warming = this.coldnessAt(now) > 0.5 ? ', and it is still warming up' : '';
    return `it spaces calls to at most ${this.rate} a second${warming}`;
  }

  figures(now: number): { warm: boolean } {
    return { warm: this.coldnessAt(now) <= 0.5 };
  }

  private coldnessAt(now: number): number {
    return Math.min(1, this.coldness + Math.max(0, now - this.freeAt) / this.warmUp);
  }

  private cost(coldness: number, permits: number): number {
    const whenWarm = (permits * 1000) / this.rate;
    return whenWarm + this.surcharge(coldness) - this.surcharge(coldness - whenWarm / this.warmUp);
  }

  /** The extra time that all the permits above the halfway mark cost together. */
  private surcharge(coldness: number): number {
    return 2 * this.warmUp * Math.max(0, coldness - 0.5) ** 2;
  }
}
