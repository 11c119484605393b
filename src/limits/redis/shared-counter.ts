import type { CounterSettings } from '../algorithms';
import { significant } from '../counter';
import type { Counter, Route } from '../counter';
import { Ring } from '../ring';
import { burstOf } from '../settings';
import type { RedisLink } from './link';
import { TURN_MS } from './scripts';
import type { Grant, SharedSettings } from './scripts';
import { Stock } from './stock';

/** A busy process leases at least this many permits at a time, if the limit is large enough. */
const BATCH = 48;
/** A very busy one leases what it uses in this time, which covers the slowest reply. */
const BATCH_MS = 100;
/** One lease may also take this share of a burst or of a window. */
const SHARE_OF_LIMIT = 0.05;
/** How far ahead a process may book its turn at a bucket that others have emptied. */
const BOOKING_MS = 1000;

export function isShared(settings: CounterSettings): settings is SharedSettings {
  return 'shared' in settings && settings.shared;
}

interface Place {
  readonly owner: { readonly name: string };
  readonly keyDigest: string | undefined;
  /** Redis has replied, or is away: `delay` knows more now. */
  answered(): void;
}

/**
 * A rate limit counted in Redis and spent from batches of leased permits. Every call also passes
 * the same limit counted locally, which therefore can take over at any moment.
 */
export class SharedCounter implements Counter<SharedSettings> {
  private readonly stock = new Stock();
  private readonly recentCalls = new Ring(1000, 4);
  private asking = false;
  /** The calls that the next request has to cover. */
  private needed = 0;
  /** Redis has no permit to give that is due before this. */
  private nextAt = -Infinity;
  /** When the permits of the latest lease expire. */
  private expiresAt: number | undefined = undefined;

  constructor(
    private settings: SharedSettings,
    private readonly local: Counter,
    private readonly link: RedisLink,
    private readonly place: Place,
  ) {}

  get maxWait(): number {
    return this.local.maxWait ?? 0;
  }

  configure(settings: SharedSettings, now: number): void {
    this.settings = settings;
    this.local.configure(settings, now);
    this.nextAt = -Infinity;
  }

  delay(now: number, ahead: number, route: Route): number | undefined {
    const local = this.local.delay(now, ahead, route) ?? 0;
    if (!this.link.available || local === Infinity) return local;
    const leased = this.stock.delay(now, ahead);
    if (leased !== undefined) return Math.max(local, leased);
    if (significant(local - this.maxWait)) return Math.max(local, this.nextAt - now);
    this.restock(now, ahead + 1);
    const soonest = significant(this.nextAt - now);
    return soonest > this.maxWait ? soonest : undefined;
  }

  take(now: number, route: Route, deadline: number): undefined {
    this.local.take(now, route, deadline);
    this.recentCalls.add(now, 1);
    this.stock.take();
    if (this.link.available && this.stock.size(now) < Math.floor(this.batch(now) / 2)) {
      this.restock(now, 0);
    }
  }

  explain(now: number): string {
    return this.local.explain(now) + (this.link.available ? ' by all processes together' : '');
  }

  figures(now: number): { shared: boolean; leased: number } {
    return { shared: this.link.available, leased: this.stock.size(now) };
  }

  /** Permits per millisecond. */
  private get rate(): number {
    const { settings } = this;
    return 'rate' in settings ? settings.rate / 1000 : settings.limit / settings.window;
  }

  /** Turns are booked only where permits are plenty: one that goes unused is lost to all. */
  private get horizon(): number {
    const books = 'rate' in this.settings && this.rate * TURN_MS >= 1;
    return Math.max(this.maxWait, books ? BOOKING_MS : 0);
  }

  /** Permits to lease beyond those needed now. It follows use, so a quiet process hoards none. */
  private batch(now: number): number {
    const { settings } = this;
    const perSecond = this.recentCalls.total(now);
    const wanted = Math.max(Math.min(perSecond, BATCH), (perSecond * BATCH_MS) / 1000);
    const size = 'rate' in settings ? burstOf(settings) : settings.limit;
    const fair = Math.max(this.rate * TURN_MS, size * SHARE_OF_LIMIT);
    // A window's permits that are not used before they expire are lost to all processes.
    const usable = 'rate' in settings ? wanted : (perSecond * this.timeLeft(settings, now)) / 1000;
    return Math.floor(Math.min(wanted, fair, usable));
  }

  /** How long permits leased now would last. The latest lease shows where a fixed window ends. */
  private timeLeft({ type, window }: { type: string; window: number }, now: number): number {
    if (type === 'slidingWindow' || this.expiresAt === undefined) return window;
    return window - ((now - this.expiresAt + window) % window);
  }

  private restock(now: number, needed: number): void {
    if (significant(this.nextAt - now) > this.horizon) return;
    this.needed = Math.max(this.needed, needed);
    if (this.asking) return;
    this.asking = true;
    // The calls that are started in one tick share one request.
    queueMicrotask(() => this.ask());
  }

  private ask(): void {
    const { settings, horizon, link, place } = this;
    const now = link.clock.now();
    const permits = Math.max(0, this.needed - this.stock.size(now)) + this.batch(now);
    const request = {
      settings,
      name: place.owner.name,
      keyDigest: place.keyDigest,
      permits,
      horizon,
    };
    link.lease(request, (grant) => {
      this.asking = false;
      this.needed = 0;
      if (grant) this.receive(grant, link.clock.now());
      place.answered();
    });
  }

  private receive({ permits, firstIn, expiresIn, nextIn }: Grant, now: number): void {
    const interval = 'rate' in this.settings ? 1 / this.rate : 0;
    this.expiresAt = now + expiresIn;
    this.stock.add({ permits, interval, dueAt: now + firstIn, expiresAt: this.expiresAt });
    this.nextAt = now + nextIn;
  }
}
