import type { Counter, Release, Route } from './counter';
import { InFlight } from './in-flight';
import { lastSecond } from './ring';
import type { SettingsOf } from './settings';

type Settings = SettingsOf<'related'>;

/** `shop.Stock/Take` */
export function watchedMethod(settings: Settings): string {
  return settings.method.replace(/^\//, '');
}

/** Holds calls back while another method is busy. Only that method's calls are counted. */
export class Related implements Counter<Settings> {
  private readonly started = lastSecond();
  private readonly inFlight = new InFlight();

  constructor(private settings: Settings) {}

  configure(settings: Settings): void {
    this.settings = settings;
  }

  watches(route: Route): boolean {
    return route.method === watchedMethod(this.settings);
  }

  /** Both figures are kept, so that `metric` can change while calls are in flight. */
  watch(now: number, route: Route): Release {
    this.started.add(now, 1);
    return this.inFlight.enter(now, route);
  }

  delay(now: number): number {
    const { limit, metric } = this.settings;
    if (limit === 0) return Infinity;
    if (metric === 'rate') return this.started.timeUntil(limit - 1, now);
    return this.inFlight.count < limit ? 0 : this.inFlight.turnover;
  }

  take(): undefined {}

  explain(): string {
    const unit = this.settings.metric === 'rate' ? 'a second' : 'in flight';
    return `${watchedMethod(this.settings)} has reached ${this.settings.limit} ${unit}`;
  }

  figures(now: number): { limit: number; used: number } {
    const { limit, metric } = this.settings;
    return { limit, used: metric === 'rate' ? this.started.total(now) : this.inFlight.count };
  }
}
