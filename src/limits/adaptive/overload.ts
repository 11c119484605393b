import type { Reading } from './cohort';

/** A fleet that turns slower makes one rise, or two if the change splits a cohort. */
const RISES_OF_A_QUEUE = 3;
/** A rise is this much pressure and this share more, for three calls in four. */
const RISE = 0.1;
/** A climb is over after this long with no rise, or five times the latency. */
const PLATEAU_MS = 2000;
/** A queue is left alone until a call that starts now would meet this pressure. */
const HARMFUL_PRESSURE = 2;
/** In a surge, the backlog at the best rate seen lately takes this share of a call's time. */
const SURGE_SHARE = 0.7;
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
    const { baseline, latency, target, pressure, time } = latest;
    // A surge leaves no time to watch it climb. On a fleet that is merely slower, the backlog is
    // never longer than the latency.
    const backlog = (inFlight - Math.sqrt(inFlight)) / this.bestThroughput;
    if (backlog > Math.max(time * SURGE_SHARE, latency * SURGE_OVER_LATENCY)) {
      return Math.max(latest.inFlight, this.bestThroughput * target);
    }
    const expected = (latency * inFlight) / latest.inFlight;
    const harmful = expected > baseline + HARMFUL_PRESSURE * (target - baseline);
    // That cohort queued, so its number in flight is known to keep the fleet busy.
    return this.rises >= RISES_OF_A_QUEUE && pressure > 0.5 && harmful ? latest.inFlight : Infinity;
  }

  private follow(reading: Reading): void {
    const step = (this.step ??= reading);
    const floor = Math.max(0, step.pressure);
    if (reading.lowPressure > floor * (1 + RISE) + RISE && reading.inFlight > step.inFlight) {
      this.rises++;
      this.step = reading;
      return;
    }
    const level = reading.startedAt - step.startedAt > Math.max(PLATEAU_MS, 5 * reading.latency);
    if (level || reading.pressure < Math.max(RISE, floor / 2)) {
      this.rises = 0;
      this.step = reading;
    }
  }
}
