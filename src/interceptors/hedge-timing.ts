import { isStandardHedge } from '../config/policy';
import type { HedgePolicy } from '../config/policy';

const WINDOW = 512;
const REFRESH_EVERY = 32;
// With fewer answers than this, a quantile means little.
const ENOUGH_SAMPLES = 20;
const FIRST_DELAY_MS = 250;
// Aiming a little under the budget leaves some of it for the calls that need it most.
const AIM = 0.85;
const BURST = 20;

/** When one method hedges, and how often it may. */
export class HedgeTiming {
  private readonly latencies = new Float64Array(WINDOW);
  private samples = 0;
  private quantile = FIRST_DELAY_MS;
  private tokens = BURST;

  /** Counts a call towards the budget, and returns the time to wait before hedging it. */
  admit(policy: HedgePolicy, timeLimit: number): number {
    this.tokens = Math.min(BURST, this.tokens + policy.maxExtraLoad);
    return policy.delay ?? Math.min(this.quantile, timeLimit / 2);
  }

  /** Half of the budget is kept for `urgent` calls, so that the merely slow cannot use it up. */
  spend(policy: HedgePolicy, urgent: boolean): boolean {
    if (isStandardHedge(policy)) return true;
    if (this.tokens < (urgent ? 1 : BURST / 2)) return false;
    this.tokens--;
    return true;
  }

  /** Hedging shortens only calls that were past the delay, so it leaves the quantile in place. */
  record(policy: HedgePolicy, latency: number): void {
    if (policy.delay !== undefined) return;
    this.latencies[this.samples++ % WINDOW] = latency;
    if (this.samples > REFRESH_EVERY && this.samples % REFRESH_EVERY !== 0) return;
    const sorted = this.latencies.slice(0, Math.min(this.samples, WINDOW)).sort();
    const share = Math.max(0.5, 1 - AIM * policy.maxExtraLoad);
    this.quantile =
      this.samples < ENOUGH_SAMPLES
        ? 2 * sorted.at(-1)!
        : sorted[Math.min(sorted.length - 1, Math.floor(share * sorted.length))]!;
  }
}
