import type { Reading } from './cohort';

/** A fleet that turns slower makes one rise, or two if the change splits a cohort. */
const RISES_OF_A_QUEUE = 3;
/** A rise is this much pressure and this share more, for three calls in four. */
const RISE = 0.1;
/** A climb is over after this long with no rise, or five times the latency. */
const PLATEAU_MS = 2000;
/** A queue is left alone until a call that starts now would meet this pressure. */
const HARMFUL_PRESSURE = 2;

/**
 * Tells a growing queue from a fleet that is merely slower. Both raise latency; but a slower fleet
 * settles at its new pace, while a queue delays each cohort more than the one before.
 */
export class OverloadDetector {
  private rises = 0;
  /** The cohort that made the latest rise, or the calmest since. */
  private step: Reading | undefined = undefined;
  private wasLate = false;

  /** `inFlight` is the figure now, which is newer than the reading. */
  sees(reading: Reading, inFlight: number): boolean {
    this.follow(reading);
    const staysLate = this.wasLate && reading.late;
    this.wasLate = reading.late;
    // A queue that grows too slowly to show as a climb still makes calls late in the end.
    if (staysLate && reading.pressure > 1 && inFlight > reading.inFlight * 0.9) return true;
    const { baseline, latency, target } = reading;
    const expected = (latency * inFlight) / reading.inFlight;
    const harmful = expected > baseline + HARMFUL_PRESSURE * (target - baseline);
    const growing = inFlight > reading.inFlight;
    return this.rises >= RISES_OF_A_QUEUE && growing && harmful && reading.pressure > 0.5;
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
