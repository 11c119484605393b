import type { Counter, Release, Route } from './counter';
import { InFlight } from './in-flight';
import type { SettingsOf } from './settings';

type Settings = SettingsOf<'concurrency'>;

export class Concurrency implements Counter<Settings> {
  readonly freedByCalls = true;
  private readonly inFlight = new InFlight();

  constructor(private settings: Settings) {}

  get maxWait(): number {
    return this.settings.maxWait;
  }

  get busy(): boolean {
    return this.inFlight.count > 0;
  }

  configure(settings: Settings): void {
    this.settings = settings;
  }

  delay(_now: number, ahead: number): number {
    if (this.inFlight.count + ahead < this.settings.limit) return 0;
    return this.settings.limit === 0 ? Infinity : this.inFlight.turnover;
  }

  take(now: number, route: Route): Release {
    return this.inFlight.enter(now, route);
  }

  explain(): string {
    return `its limit of ${this.settings.limit} in flight is reached`;
  }

  figures(): { limit: number; inFlight: number } {
    return { limit: this.settings.limit, inFlight: this.inFlight.count };
  }
}
