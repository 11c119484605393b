import { significant } from './counter';
import type { Counter } from './counter';
import { burstOf } from './settings';
import type { SettingsOf } from './settings';

export type BucketSettings = Pick<
  SettingsOf<'tokenBucket'>,
  'rate' | 'burst' | 'initialTokens' | 'maxWait'
>;

/** Tokens are worked out from the time when they are asked for, so refilling needs no timer. */
export class TokenBucket implements Counter<BucketSettings> {
  maxWait = 0;
  private rate = 0;
  private burst = Infinity;
  private tokens: number;

  constructor(
    settings: BucketSettings,
    private countedAt: number,
  ) {
    this.tokens = settings.initialTokens ?? burstOf(settings);
    this.configure(settings, countedAt);
  }

  configure(settings: BucketSettings, now: number): void {
    this.tokens = this.tokensAt(now);
    this.countedAt = now;
    this.rate = settings.rate;
    // An override of 0 admits nothing, not even a first burst.
    this.burst = settings.rate === 0 ? 0 : burstOf(settings);
    this.maxWait = settings.maxWait;
  }

  delay(now: number, ahead: number): number {
    const missing = ahead + 1 - this.tokensAt(now);
    return missing <= 0 ? 0 : significant((missing * 1000) / this.rate);
  }

  take(now: number): undefined {
    this.tokens = this.tokensAt(now) - 1;
    this.countedAt = now;
  }

  explain(): string {
    return `its rate of ${this.rate} a second is used up`;
  }

  figures(now: number): { tokens: number } {
    return { tokens: Math.max(0, Math.floor(this.tokensAt(now))) };
  }

  private tokensAt(now: number): number {
    return Math.min(this.burst, this.tokens + ((now - this.countedAt) * this.rate) / 1000);
  }
}
