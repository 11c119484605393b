import { logLatency } from './baseline';
import type { MethodBaseline } from './baseline';

// All in standard deviations of the method's log latency.
const ALLOWANCE = 0.75;
const LARGEST_STEP = 3;
const LARGEST_PROBE_STEP = 5;
const SUSPECT_AT = 5;
const DOUBTFUL = 9;
const MOST_EVIDENCE = 16;

const OFFSET_ALPHA = 0.25;
// Answers this close together, as a share of their latency, were held up by one pause.
const SAME_PAUSE = 0.05;

/**
 * Decides whether an instance is slower than its peers, with a cumulative-sum test: evidence grows
 * with each answer that is slow for its method and drains with each that is not. One outlier, or
 * one pause of the client or the server, is never enough.
 */
export class Slowness {
  /** The instance's usual log latency above the baseline. */
  offset = 0;
  private evidence = 0;
  private suspectedAt = 0;
  private lastSlowAt = -Infinity;
  private judgedAgainst: MethodBaseline | undefined = undefined;
  private centreThen = 0;

  /** How far the evidence is past the point of suspicion. 0 for an instance in good standing. */
  get certainty(): number {
    return Math.max(0, this.evidence - SUSPECT_AT);
  }

  /** The log of how many times slower it is. It shrinks if the others have slowed down since. */
  get excess(): number {
    if (this.evidence <= SUSPECT_AT) return 0;
    return Math.max(0, this.offset - (this.judgedAgainst!.centre - this.centreThen));
  }

  /** Without an answer the time is only a lower bound, so it cannot speak for the instance. */
  add(method: MethodBaseline, answered: boolean, startedAt: number, now: number): void {
    const suspect = this.evidence > SUSPECT_AT;
    const above = logLatency(now - startedAt) - method.centre;
    const largest = suspect ? LARGEST_PROBE_STEP : LARGEST_STEP;
    const step = Math.min(above / method.spread, largest) - ALLOWANCE;
    if (step > 0) {
      // Once new calls stop, those left in flight are the slowest, on any instance.
      if (suspect && startedAt < this.suspectedAt) return;
      if (now - this.lastSlowAt < (now - startedAt) * SAME_PAUSE) return;
      this.lastSlowAt = now;
    } else if (!answered) {
      return;
    } else if (suspect) {
      // A suspect gets few calls, so each good answer must count for much.
      this.evidence = Math.min(this.evidence, DOUBTFUL) + step;
    }
    if (!suspect) this.suspectedAt = now;
    this.evidence = Math.min(MOST_EVIDENCE, Math.max(0, this.evidence + step));
    this.offset += OFFSET_ALPHA * (above - this.offset);
    this.judgedAgainst = method;
    this.centreThen = method.centre;
  }
}
