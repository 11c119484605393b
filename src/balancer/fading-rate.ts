const ALPHA = 0.1;
const FADE_MS = 4000;
const NEGLIGIBLE = 0.001;

/** The share of recent events that were bad. It fades with time, so an avoided instance is retried. */
export class FadingRate {
  private rate = 0;
  private updatedAt = 0;

  at(now: number): number {
    return this.rate === 0 ? 0 : this.rate * Math.exp((this.updatedAt - now) / FADE_MS);
  }

  add(bad: boolean, now: number): void {
    const rate = this.at(now) * (1 - ALPHA) + (bad ? ALPHA : 0);
    this.rate = rate < NEGLIGIBLE ? 0 : rate;
    this.updatedAt = now;
  }
}
