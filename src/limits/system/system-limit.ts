/** Sentinel's system rule, with the event loop as one more thing to protect. */
import type { Counter, Release, Route } from '../counter';
import { InFlight } from '../in-flight';
import { lastSecond } from '../ring';
import type { SettingsOf } from '../settings';
import { SAMPLE_MS } from './host-sampler';
import type { HostReadings } from './host-sampler';

type Settings = SettingsOf<'system'>;
type Threshold = Exclude<keyof Settings, 'type' | 'name'>;

const HALF_SECOND = 500;
const LONGEST_DURATION_MS = 5000;

export class SystemLimit implements Counter<Settings> {
  private readonly inFlight = new InFlight();
  private readonly started = lastSecond();
  // A stream counts as a call, but its duration says nothing, so the rest is of unary calls only.
  private unaryInFlight = 0;
  private readonly ended = lastSecond();
  private readonly microseconds = lastSecond();
  /** The shortest duration in each of the last two half seconds. */
  private shortest: { half: number; duration: number }[] = [];
  private exceeded: Threshold | undefined = undefined;

  constructor(
    private settings: Settings,
    private readonly host: HostReadings,
  ) {
    host.watch(settings);
  }

  configure(settings: Settings): void {
    this.settings = settings;
    this.host.watch(settings);
  }

  delay(now: number, ahead: number): number {
    this.exceeded = this.firstExceeded(now, ahead);
    const { maxRate = 0, maxConcurrency } = this.settings;
    switch (this.exceeded) {
      case undefined:
        return 0;
      case 'maxRate':
        return maxRate === 0 ? Infinity : this.started.timeUntil(maxRate - ahead - 1, now);
      case 'maxConcurrency':
        return maxConcurrency === 0 ? Infinity : this.inFlight.turnover;
      case 'maxLatency':
        return this.ended.timeUntil(0, now);
      default:
        return SAMPLE_MS;
    }
  }

  take(startedAt: number, route: Route): Release {
    this.started.add(startedAt, 1);
    const leave = this.inFlight.enter(startedAt, route);
    if (!route.unary) return leave;
    this.unaryInFlight++;
    return (outcome, now) => {
      leave(outcome, now);
      this.unaryInFlight--;
      this.record(now - startedAt, now);
    };
  }

  explain(): string {
    const key = this.exceeded!;
    const unit = key === 'maxLatency' || key === 'maxEventLoopDelay' ? ' ms' : '';
    return `the system is over its ${key} of ${this.settings[key]}${unit}`;
  }

  figures(now: number): Record<string, number> {
    const { maxCpu, maxLoad, maxEventLoopDelay } = this.settings;
    const { cpu, load, eventLoopDelay } = this.host;
    return {
      rate: this.started.total(now),
      inFlight: this.inFlight.count,
      latency: this.latency(now),
      ...(maxCpu !== undefined && { cpu }),
      ...(maxLoad !== undefined && { load }),
      ...(maxEventLoopDelay !== undefined && { eventLoopDelay }),
    };
  }

  close(): void {
    this.host.close();
  }

  private firstExceeded(now: number, ahead: number): Threshold | undefined {
    const { settings, host } = this;
    const over = (key: Threshold, figure: number): boolean => figure > (settings[key] ?? Infinity);
    if (over('maxRate', this.started.total(now) + ahead + 1)) return 'maxRate';
    if (over('maxConcurrency', this.inFlight.count + ahead + 1)) return 'maxConcurrency';
    if (over('maxLatency', this.latency(now))) return 'maxLatency';
    if (over('maxLoad', host.load) && this.queueing(now)) return 'maxLoad';
    if (over('maxCpu', host.cpu)) return 'maxCpu';
    return over('maxEventLoopDelay', host.eventLoopDelay) ? 'maxEventLoopDelay' : undefined;
  }

  private latency(now: number): number {
    const calls = this.ended.total(now);
    return calls === 0 ? 0 : this.microseconds.total(now) / 1000 / calls;
  }

  /** The BBR check: more calls are in flight than the best rate at the best latency needs. */
  private queueing(now: number): boolean {
    const bestRate = Math.max(1, this.ended.largestBucket(now)) / HALF_SECOND;
    const recent = this.shortest.filter(({ half }) => half >= Math.floor(now / HALF_SECOND) - 1);
    const shortest = Math.min(LONGEST_DURATION_MS, ...recent.map(({ duration }) => duration));
    return this.unaryInFlight > Math.max(1, bestRate * Math.max(1, shortest));
  }

  private record(duration: number, now: number): void {
    this.ended.add(now, 1);
    this.microseconds.add(now, Math.round(duration * 1000));
    const half = Math.floor(now / HALF_SECOND);
    const latest = this.shortest.at(-1);
    if (latest?.half === half) latest.duration = Math.min(latest.duration, duration);
    else this.shortest = [...this.shortest.slice(-1), { half, duration }];
  }
}
