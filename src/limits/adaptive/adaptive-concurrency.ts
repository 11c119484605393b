/**
 * A concurrency limit that exists only under overload. It then holds as many calls in flight as
 * the fleet can finish in good time: enough to keep every worker busy, and few enough that the
 * queue takes a quarter of the time that calls have to spare.
 */
import type { Clock } from '../../support/clock';
import { readTimeoutOf } from '../../support/read-timeout';
import type { Counter, Outcome, Release, Route } from '../counter';
import { InFlight } from '../in-flight';
import type { SettingsOf } from '../settings';
import { Baseline } from './baseline';
import { Cohort } from './cohort';
import type { Sample } from './cohort';
import { Governor } from './governor';
import { Stalls } from './stalls';

type Settings = SettingsOf<'adaptiveConcurrency'>;

const DEFAULT_MIN = 4;
const SHARE_OF_SPARE_TIME = 0.25;
/** A call with no deadline may queue this long, or twice as long as it normally takes. */
const DEFAULT_ALLOWANCE_MS = 250;

export class AdaptiveConcurrency implements Counter<Settings> {
  private readonly unary = new InFlight();
  /** Streams may stay open for hours, so they count towards `max` alone. */
  private streams = 0;
  private readonly baselines = new Map<string, Baseline>();
  private readonly governor = new Governor(() => this.baselines.forEach((each) => each.accept()));
  private readonly stalls: Stalls;
  private answered = 0;
  private cohort: Cohort | undefined = undefined;

  constructor(
    private settings: Settings,
    clock: Clock,
  ) {
    this.stalls = new Stalls(clock);
  }

  configure(settings: Settings): void {
    this.settings = settings;
  }

  delay(now: number, ahead: number): number {
    const inFlight = this.unary.count + ahead;
    if (inFlight + this.streams >= (this.settings.max ?? Infinity)) return this.unary.turnover;
    this.governor.check(inFlight, now);
    if (inFlight < this.limit) return 0;
    this.governor.refused(now);
    return this.unary.turnover;
  }

  take(startedAt: number, route: Route, deadline: number): Release {
    if (!route.unary) {
      this.streams++;
      return () => {
        this.streams--;
      };
    }
    const leave = this.unary.enter(startedAt, route);
    if (this.unary.count === 1) this.stalls.watch(startedAt);
    const stalledBefore = this.stalls.total(startedAt);
    const cohort =
      this.cohort?.closed === false ? this.cohort : new Cohort(startedAt, this.answered);
    this.cohort = cohort;
    cohort.join(startedAt, this.unary.count);
    return (outcome, now) => {
      leave(outcome, now);
      if (this.unary.count === 0) this.stalls.rest(now);
      if (outcome === 'ok' || outcome === 'answered') this.answered++;
      const stalled = this.stalls.total(now) - stalledBefore;
      // One long pause is no overload. But a process that keeps missing deadlines needs less work.
      const excused = outcome === 'timedOut' ? Math.min(stalled, this.stalls.latest(now)) : stalled;
      const latency = now - startedAt - excused;
      const sample = this.sample(route, outcome, latency, deadline - startedAt, now);
      const reading = cohort.report(sample, now, this.answered);
      if (reading) this.governor.read(reading, this.unary.count, now);
    };
  }

  explain(): string {
    return `its limit, now ${this.limit} in flight, is reached`;
  }

  figures(): Record<string, number> {
    const { limit } = this;
    return { inFlight: this.unary.count + this.streams, ...(limit < Infinity && { limit }) };
  }

  private get limit(): number {
    const { min = DEFAULT_MIN, max = Infinity } = this.settings;
    return Math.min(max, Math.max(min, Math.ceil(this.governor.limit)));
  }

  private sample(
    route: Route,
    outcome: Outcome,
    latency: number,
    timeLimit: number,
    now: number,
  ): Sample | undefined {
    // An error may come back at once from a fleet in any state.
    if (outcome !== 'ok' && outcome !== 'timedOut') return undefined;
    let method = this.baselines.get(route.method);
    if (!method) this.baselines.set(route.method, (method = new Baseline()));
    if (outcome === 'ok') method.add(latency, now, this.governor.limit === Infinity);

    const baseline = method.latency;
    const unhurried = timeLimit === Infinity && route.readTimeoutIsDefault;
    const time = Math.min(timeLimit, readTimeoutOf(route, timeLimit));
    // A call that was given too little time would have failed on an idle fleet too.
    if (time <= baseline) return undefined;
    let allowance = (time - baseline) * SHARE_OF_SPARE_TIME;
    if (unhurried || time === Infinity) {
      allowance = Math.min(allowance, Math.max(DEFAULT_ALLOWANCE_MS, 2 * baseline));
    }
    const pressure = (latency - baseline) / allowance;
    return { baseline, allowance, pressure, time, late: outcome === 'timedOut' };
  }
}
