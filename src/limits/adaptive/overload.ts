import type { Reading } from './cohort';

/** A fleet that turns slower makes one rise, or two if the change splits a cohort. */
const RISES_OF_A_QUEUE = 3;
/** A rise is at least this much more pressure. */
const RISE = 0.1;
/** Growth beyond noise: of the lower quartile over the last median, or of like over like. */
const CLEAR_GROWTH = 1.1;
const BROAD_GROWTH = 1.3;
/** A climb is over after this long with no rise, or five times the latency. */
const PLATEAU_MS = 2000;
/** A queue is left alone until a call that starts now would meet this pressure. */
const HARMFUL_PRESSURE = 2;
/** In a surge, the backlog at the best rate seen lately takes this share of a call's time. */
const SURGE_SHARE = 0.6;
/** On a fleet that is merely slower, the backlog is no longer than the latency. */
const SURGE_OVER_LATENCY = 1.5;
const THROUGHPUT_MEMORY_MS = 20_000;

/**
 * Tells a growing queue from a fleet that is merely slower. Both raise latency; but a slower fleet
 * settles at its new pace, while a queue delays each cohort more than the one before.
 */
export class OverloadDetector {
  private rises = 0;
  /** The cohort that made the latest rise, or the calmest since. */
  private step: Reading | undefined = undefined;
  private latest: Reading | undefined = undefined;
  private staysLate = false;
  private inFlightThen = 0;
  private bestThroughput = 0;
  private readAt = 0;

  read(reading: Reading, inFlight: number, now: number): void {
    this.follow(reading);
    this.staysLate = reading.late && reading.pressure > 1 && this.latest?.late === true;
    this.latest = reading;
    this.inFlightThen = inFlight;
    const remembered = this.bestThroughput * Math.exp((this.readAt - now) / THROUGHPUT_MEMORY_MS);
    this.bestThroughput = Math.max(remembered, reading.throughput);
    this.readAt = now;
  }

  /** The limit to start from, or Infinity if there is no overload. */
  limitFor(inFlight: number): number {
    const { latest } = this;
    if (!latest) return Infinity;
    // A queue that grows too slowly to show as a climb still makes calls late in the end.
    if (this.staysLate && inFlight > latest.inFlight * 0.9) return latest.inFlight / 2;
    if (this.rises === 0 || inFlight <= Math.max(latest.inFlight, this.inFlightThen)) {
      return Infinity;
    }
    const { baseline, latency, target, pressure } = latest;
    if (this.surges(latest, inFlight)) {
      return Math.max(latest.inFlight, this.bestThroughput * target);
    }
    if (this.rises < RISES_OF_A_QUEUE || pressure <= 0.5) return Infinity;
    // That cohort queued, so latency is in proportion to calls in flight.
    const harmful = baseline + HARMFUL_PRESSURE * (target - baseline);
    const harmfulInFlight = (latest.inFlight * harmful) / latency;
    return inFlight > harmfulInFlight ? Math.min(latest.inFlight, harmfulInFlight) : Infinity;
  }

  /**
   * A surge leaves no time to watch it climb. But a burst after a slowdown is none: the backlog
   * must have been building while the latency rose.
   */
  private surges(latest: Reading, inFlight: number): boolean {
    const backlog = (calls: number): number => (calls - Math.sqrt(calls)) / this.bestThroughput;
    const explained = latest.latency * SURGE_OVER_LATENCY;
    if (backlog(inFlight) <= Math.max(explained, latest.time * SURGE_SHARE)) return false;
    if (latest === this.step && backlog(this.inFlightThen) > explained) return true;
    return this.rises > 1 && inFlight < 2 * this.inFlightThen;
  }

  private follow(reading: Reading): void {
    const step = (this.step ??= reading);
    if (rose(step, reading)) {
      this.rises++;
      this.step = reading;
      return;
    }
    const level = reading.startedAt - step.startedAt > Math.max(PLATEAU_MS, 5 * reading.latency);
    if (level || reading.pressure < Math.max(RISE, step.pressure / 2)) {
      this.rises = 0;
      this.step = reading;
    }
  }
}

function rose(before: Reading, after: Reading): boolean {
  const grew = (from: number, to: number, factor: number): boolean =>
    to > Math.max(0, from) * factor + RISE;
  if (after.inFlight <= before.inFlight) return false;
  if (grew(before.pressure, after.lowPressure, CLEAR_GROWTH)) return true;
  return (
    after.inFlight > before.inFlight * BROAD_GROWTH &&
    grew(before.pressure, after.pressure, BROAD_GROWTH) &&
    grew(before.lowPressure, after.lowPressure, BROAD_GROWTH)
  );
}
