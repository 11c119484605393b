import type { Reading } from './cohort';
import { OverloadDetector } from './overload';

/** The limit is lifted after this long with no refusal. */
const CALM_MS = 2000;
/** Pressure up to here is noise around the target of 1. */
const TOLERATED_PRESSURE = 1.4;
/** Deep enough to show in the latency, and light enough to cost little if it was a mistake. */
const CUT = 0.75;
const CUT_WHEN_LATE = 0.5;

/** Sets the limit by Little's law: behind a queue, latency is in proportion to calls in flight. */
export class Governor {
  limit = Infinity;
  private detector = new OverloadDetector();
  /** Cohorts that started before this say nothing new. */
  private heedFrom = -Infinity;
  private neededAt = 0;
  /** The reading that led to the latest cut, until the effect is known. */
  private beforeCut: Reading | undefined = undefined;

  /** `acceptPace` makes the present latencies the baselines. */
  constructor(private readonly acceptPace: () => void) {}

  refused(now: number): void {
    this.neededAt = now;
  }

  /** Called as each call arrives. */
  check(inFlight: number, now: number): void {
    if (this.limit === Infinity) return this.impose(this.detector.limitFor(inFlight), now);
    if (now - this.neededAt < CALM_MS) return;
    this.limit = Infinity;
    this.beforeCut = undefined;
    this.detector = new OverloadDetector();
  }

  read(reading: Reading, inFlight: number, now: number): void {
    if (reading.startedAt < this.heedFrom) return;
    this.heedFrom = reading.startedAt;
    if (this.limit < Infinity) this.adjust(reading, now);
    else this.detector.read(reading, inFlight, now);
  }

  private impose(limit: number, now: number): void {
    this.limit = limit;
    if (limit < Infinity) this.neededAt = this.heedFrom = now;
  }

  private adjust(reading: Reading, now: number): void {
    const { beforeCut } = this;
    this.beforeCut = undefined;
    const fit = reading.target / reading.latency;
    if (beforeCut && !reading.late && !helped(beforeCut, reading)) {
      this.acceptPace();
      this.limit = beforeCut.inFlight;
      this.heedFrom = now;
    } else if (reading.pressure > TOLERATED_PRESSURE) {
      const cut = reading.late ? CUT_WHEN_LATE : CUT;
      this.limit = Math.min(this.limit, reading.inFlight) * cut;
      this.beforeCut = reading;
      this.heedFrom = now;
    } else if (fit > 1) {
      this.limit = Math.max(this.limit, reading.inFlight * fit);
    }
  }
}

/** Whether latency fell at least half as far as a queue's would have. */
function helped(before: Reading, after: Reading): boolean {
  return after.latency / before.latency < Math.sqrt(after.inFlight / before.inFlight);
}
