const FIRST_SAMPLES = 20;
/** The time constant with which a method's new, slower pace comes to count as normal. */
const DRIFT_MS = 30_000;

/** What one method takes when nothing queues. It falls at once, and rises only slowly. */
export class Baseline {
  latency = 0;
  private recent = 0;
  private samples = 0;
  private sampledAt = 0;

  add(latency: number, now: number, mayRise: boolean): void {
    this.samples++;
    this.recent += (latency - this.recent) / Math.min(this.samples, FIRST_SAMPLES);
    const drift = mayRise ? Math.min(1, (now - this.sampledAt) / DRIFT_MS) : 0;
    const follows = this.samples <= FIRST_SAMPLES || this.recent < this.latency;
    this.latency += (this.recent - this.latency) * (follows ? 1 : drift);
    this.sampledAt = now;
  }

  /** The method's present pace has turned out not to come from a queue. */
  accept(): void {
    this.latency = this.recent;
  }
}
