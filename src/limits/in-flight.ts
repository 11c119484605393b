import type { Release, Route } from './counter';

const FIRST_GUESS_MS = 100;
const SMOOTHING = 0.1;

/** Counts calls in flight, and estimates when one will end. */
export class InFlight {
  count = 0;
  private meanDuration: number | undefined = undefined;

  /** When to try again. Never 0, which would mean that there is room. */
  get turnover(): number {
    return Math.max(1, this.meanDuration ?? FIRST_GUESS_MS);
  }

  enter(startedAt: number, route: Route): Release {
    this.count++;
    return (_outcome, now) => {
      this.count--;
      if (!route.unary) return;
      this.meanDuration ??= now - startedAt;
      this.meanDuration += SMOOTHING * (now - startedAt - this.meanDuration);
    };
  }
}
