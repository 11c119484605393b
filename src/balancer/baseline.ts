/** What is normal across the fleet, so that an instance is judged against its peers. */

// Differences well under a millisecond are the client's own noise.
const NOISE_MS = 1;
const ENOUGH_SAMPLES = 8;
const MIN_SPREAD = 0.25;
const CENTRE_ALPHA = 0.02;
const SPREAD_ALPHA = 0.01;
const FAILURE_ALPHA = 0.01;
const STALL_ALPHA = 0.005;
// What `countStall` measures when answers come one by one, with a margin.
const STEADY_STALL = 1.5;
const LARGEST_STALL_STEP = 4;
// The mean absolute deviation of a normal distribution is 0.8 of its standard deviation.
const DEVIATION_TO_SPREAD = 1.25;

/** Methods fall into paces, each four times slower than the last. Streams have the slowest. */
export const SLOWEST_PACE = 7;
/** The slowest that a method's latency can put it in. Streams do not compete with it. */
export const SLOWEST_UNARY_PACE = SLOWEST_PACE - 2;

/** Latencies are compared as logarithms: a ratio then means the same for every method. */
export function logLatency(milliseconds: number): number {
  return Math.log(milliseconds + NOISE_MS);
}

/** One method's latency over all instances. */
export class MethodBaseline {
  samples = 0;
  /** The mean of `logLatency`. */
  centre = 0;
  /** How far `logLatency` strays on one instance, as a standard deviation. */
  spread = 1;
  /** One over the time within which most calls end. 0 until that is known. */
  urgency = 0;
  pace = SLOWEST_PACE;

  /** `instanceOffset` is where the answering instance usually lies, which is not noise. */
  add(sample: number, instanceOffset: number): void {
    if (this.samples > 0) {
      const deviation = Math.abs(sample - this.centre - instanceOffset) * DEVIATION_TO_SPREAD;
      const alpha = Math.max(SPREAD_ALPHA, 2 / (this.samples + 20));
      const spread = this.spread + alpha * (Math.min(deviation, 4 * this.spread) - this.spread);
      this.spread = Math.max(MIN_SPREAD, spread);
    }
    this.samples++;
    this.centre += Math.max(CENTRE_ALPHA, 1 / this.samples) * (sample - this.centre);
    // The first answers to a burst are its quickest, and would make all the rest look slow.
    if (this.samples < ENOUGH_SAMPLES) return;
    this.urgency = Math.exp(-this.centre - this.spread);
    this.pace = Math.min(SLOWEST_UNARY_PACE, Math.floor(this.centre / Math.log(4)));
  }
}

export class Baseline {
  /** The share of recent attempts that failed. */
  failureRate = 0;
  /**
   * How many times longer than on an idle client a healthy instance seems silent. A busy client
   * reads answers in batches, and between two of them every instance looks stalled.
   */
  stallScale = 1;
  private stalls = STEADY_STALL;
  private squaredStalls = STEADY_STALL;
  private readonly methods = new Map<string, MethodBaseline>();

  method(path: string): MethodBaseline {
    let baseline = this.methods.get(path);
    if (!baseline) this.methods.set(path, (baseline = new MethodBaseline()));
    return baseline;
  }

  countOutcome(failed: boolean): void {
    this.failureRate += FAILURE_ALPHA * (Number(failed) - this.failureRate);
  }

  /** Takes a stall that an answer ended. Each weighs by its length, as the picks made during it do. */
  countStall(length: number): void {
    const stall = Math.min(length, LARGEST_STALL_STEP * STEADY_STALL * this.stallScale);
    this.stalls += STALL_ALPHA * (stall - this.stalls);
    this.squaredStalls += STALL_ALPHA * (stall * stall - this.squaredStalls);
    const steady = STEADY_STALL * this.stalls;
    this.stallScale = this.squaredStalls > steady ? this.squaredStalls / steady : 1;
  }
}
