import type { MethodPolicy } from '../config/policy';
import type { Config } from '../config';

const WINDOW_SECONDS = 10;

/** Caps a channel's retries at a share of its recent calls, so that they cannot swell an outage. */
export class RetryBudget {
  private readonly seconds = Array.from({ length: WINDOW_SECONDS }, () => ({
    second: -Infinity,
    calls: 0,
    retries: 0,
  }));

  countCall(now: number): void {
    this.bucket(now).calls++;
  }

  /** Counts the retry if it is allowed. */
  spend(budget: MethodPolicy['retryBudget'], now: number): boolean {
    const current = this.bucket(now);
    if (budget) {
      let allowed = budget.minPerSecond * WINDOW_SECONDS;
      for (const { second, calls, retries } of this.seconds) {
        if (current.second - second < WINDOW_SECONDS) allowed += calls * budget.ratio - retries;
      }
      if (allowed < 1 - 1e-9) return false;
    }
    current.retries++;
    return true;
  }

  private bucket(now: number): { second: number; calls: number; retries: number } {
    const second = Math.floor(now / 1000);
    const bucket = this.seconds.at(second % WINDOW_SECONDS)!;
    if (bucket.second !== second) Object.assign(bucket, { second, calls: 0, retries: 0 });
    return bucket;
  }
}

/** gRPC's standard `retryThrottling`: failures cost a token, and successes earn a fraction back. */
export class RetryThrottle {
  private settings: Config['retryThrottling'];
  private tokens = 0;

  get allows(): boolean {
    return !this.settings || this.tokens > this.settings.maxTokens / 2;
  }

  configure(settings: Config['retryThrottling']): void {
    const fullness = this.settings ? this.tokens / this.settings.maxTokens : 1;
    this.settings = settings;
    this.tokens = fullness * (settings?.maxTokens ?? 0);
  }

  succeeded(): void {
    const { settings } = this;
    if (settings) this.tokens = Math.min(settings.maxTokens, this.tokens + settings.tokenRatio);
  }

  failed(): void {
    this.tokens = Math.max(0, this.tokens - 1);
  }
}
