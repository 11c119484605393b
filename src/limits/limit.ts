import { readCallKey } from '../support/call-key';
import type { CallKey, KeyedCall } from '../support/call-key';
import type { Clock } from '../support/clock';
import type { LimitSnapshot } from '../support/snapshot';
import type { Guard } from './admission';
import { counterSettings, createCounter } from './algorithms';
import type { CounterSettings } from './algorithms';
import { digest } from './digest';
import type { Named } from './identity';
import { KeyTable } from './key-table';
import { Line } from './line';
import type { Owner } from './line';
import { rankOf } from './order';
import type { RedisLink } from './redis/link';
import { isShared, SharedCounter } from './redis/shared-counter';
import { DEFAULT_MAX_KEYS, keyOf } from './settings';
import type { LimitSettings } from './settings';

/** A longer value is kept as its digest, so that `maxKeys` bounds memory too. */
const LONGEST_KEY = 64;

/** One declared limit: a counter, or one for each value of `per`. It outlives config updates. */
export class Limit implements Guard, Owner {
  readonly kind = 'limit';
  readonly line: Line | undefined;
  admitted = 0;
  refused = 0;
  waiting = 0;
  private readonly per: CallKey | undefined;
  private readonly lines = new KeyTable<Line>(DEFAULT_MAX_KEYS);
  private overrides = new Map<string, number>();

  constructor(
    public declared: Named<LimitSettings>,
    readonly clock: Clock,
    private readonly redis?: RedisLink,
  ) {
    this.per = keyOf(declared.settings);
    this.line = this.per ? undefined : this.createLine();
    this.readKeySettings();
  }

  get name(): string {
    return this.declared.name;
  }

  get rank(): number {
    return rankOf(this.declared);
  }

  lineFor(call: KeyedCall): Line | undefined {
    if (!this.per) return this.line;
    const value = readCallKey(this.per, call);
    if (value === undefined) return undefined;
    const key = shorten(value);
    let line = this.lines.get(key);
    if (!line) this.lines.add(key, (line = this.createLine(key, value)));
    return line;
  }

  heldBack(line: Line): void {
    if (line.key !== undefined) this.lines.protect(line.key);
  }

  /** The new declaration is of the same kind, so only figures change. */
  configure(declared: Named<LimitSettings>): void {
    const changed = JSON.stringify(declared.settings) !== JSON.stringify(this.declared.settings);
    this.declared = declared;
    if (!changed) return;
    this.readKeySettings();
    const now = this.clock.now();
    const lines = this.line ? [this.line] : this.lines.values();
    for (const line of lines) line.counter.configure(this.settingsFor(line.key), now);
    // Waiting calls move once the whole update is in place.
    queueMicrotask(() => lines.forEach((line) => line.review('all')));
  }

  snapshot(): LimitSnapshot {
    const { name, admitted, refused, waiting } = this;
    const figures = this.line?.counter.figures(this.clock.now()) ?? { keys: this.lines.size };
    return { name, type: this.declared.settings.type, admitted, refused, waiting, ...figures };
  }

  close(): void {
    this.line?.counter.close?.();
  }

  private readKeySettings(): void {
    const { settings } = this.declared;
    if (!('per' in settings)) return;
    const overrides = Object.entries(settings.overrides ?? {});
    this.overrides = new Map(overrides.map(([value, figure]) => [shorten(value), figure]));
    this.lines.resize(settings.maxKeys ?? DEFAULT_MAX_KEYS);
  }

  private settingsFor(key: string | undefined): CounterSettings {
    const override = key === undefined ? undefined : this.overrides.get(key);
    return counterSettings(this.declared.settings, override);
  }

  private createLine(key?: string, value?: string): Line {
    const settings = this.settingsFor(key);
    const local = createCounter(settings, this.clock);
    if (!this.redis || !isShared(settings)) return new Line(this, local, key);
    const answered = (): void => line.review('unjudged');
    const place = { owner: this, keyDigest: value && digest(value), answered };
    const shared = new SharedCounter(settings, local, this.redis, place);
    const line = new Line(this, shared, key);
    return line;
  }
}

function shorten(value: string): string {
  return value.length > LONGEST_KEY ? digest(value) : value;
}
