/**
 * Calls that started at about the same time. They are judged together, because the calls that end
 * at about the same time are a biased sample: after any slowdown the quick ones come first, and
 * latency seems to climb.
 */

/** A cohort closes once it has this many calls and has been open this long. */
const SIZES = [
  { calls: 24, milliseconds: 40 },
  { calls: 8, milliseconds: 150 },
];

/** One call's latency, split into its method's baseline and the delay on top of it. */
export interface Sample {
  readonly baseline: number;
  /** The delay that a call like it can bear. */
  readonly allowance: number;
  /** Its delay as a share of the allowance, which makes fast and slow methods comparable. */
  readonly pressure: number;
  /** The time that it was given. */
  readonly time: number;
  /** It ran out of that time. */
  readonly late: boolean;
}

export interface Reading {
  readonly startedAt: number;
  /** The mean number of calls in flight when its calls started. */
  readonly inFlight: number;
  /** Its median pressure, and its lower quartile. */
  readonly pressure: number;
  readonly lowPressure: number;
  /** The latency of a typical call: with no queue, as it is, and at a pressure of 1. */
  readonly baseline: number;
  readonly latency: number;
  readonly target: number;
  readonly time: number;
  readonly late: boolean;
  /** Calls answered per millisecond while it was in flight. */
  readonly throughput: number;
}

export class Cohort {
  closed = false;
  private joined = 0;
  private inFlightSum = 0;
  private withdrawn = 0;
  private samples: Sample[] | undefined = [];

  constructor(
    private readonly startedAt: number,
    private readonly answeredBefore: number,
  ) {}

  join(now: number, inFlight: number): void {
    this.joined++;
    this.inFlightSum += inFlight;
    this.closeIfDue(now);
  }

  private closeIfDue(now: number): void {
    for (const { calls, milliseconds } of SIZES) {
      this.closed ||= this.joined >= calls && now - this.startedAt >= milliseconds;
    }
  }

  /** Notes the end of one call. Gives the reading once, as soon as the median is known. */
  report(sample: Sample | undefined, now: number, answered: number): Reading | undefined {
    const { samples } = this;
    this.closeIfDue(now);
    if (sample) samples?.push(sample);
    else this.withdrawn++;
    const size = this.joined - this.withdrawn;
    if (!samples || !this.closed || samples.length <= size / 2) return undefined;
    this.samples = undefined;
    samples.sort((a, b) => a.pressure - b.pressure);
    const { pressure, late } = samples[size >> 1]!;
    const baseline = mean(samples.map((each) => each.baseline));
    const allowance = mean(samples.map((each) => each.allowance));
    return {
      startedAt: this.startedAt,
      inFlight: this.inFlightSum / this.joined,
      pressure,
      lowPressure: samples[size >> 2]!.pressure,
      baseline,
      latency: baseline + Math.max(0, pressure) * allowance,
      target: baseline + allowance,
      time: mean(samples.map((each) => each.time)),
      late,
      throughput: (answered - this.answeredBefore) / Math.max(1, now - this.startedAt),
    };
  }
}

function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}
