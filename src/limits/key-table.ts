import { List } from '../support/list';
import type { Linked } from '../support/list';

// Keys rise through three tiers, and the lowest is forgotten first. So a flood of new keys pushes
// out only other new keys, and never one that is in steady use or over its limit.
const SEEN_ONCE = 0;
const SEEN_AGAIN = 1;
const AT_ITS_LIMIT = 2;
/** The most that an upper tier holds, which leaves new keys the room to prove themselves. */
const TIER_SHARE = 0.4;

interface Entry<Value> extends Linked<Entry<Value>> {
  readonly key: string;
  readonly value: Value;
  tier: number;
}

/** Remembers at most `maxKeys` values, apart from those that are busy. */
export class KeyTable<Value extends { readonly busy: boolean }> {
  private readonly entries = new Map<string, Entry<Value>>();
  private readonly tiers = [SEEN_ONCE, SEEN_AGAIN, AT_ITS_LIMIT].map(
    () => new List<Entry<Value>>(),
  );

  constructor(private maxKeys: number) {}

  get size(): number {
    return this.entries.size;
  }

  values(): Value[] {
    return Array.from(this.entries.values(), (entry) => entry.value);
  }

  resize(maxKeys: number): void {
    this.maxKeys = maxKeys;
    this.rebalance();
    this.shrinkTo(maxKeys, this.size);
  }

  get(key: string): Value | undefined {
    const entry = this.entries.get(key);
    if (entry) this.raise(entry, SEEN_AGAIN);
    return entry?.value;
  }

  /** Marks a key whose calls are refused or kept waiting. */
  protect(key: string): void {
    const entry = this.entries.get(key);
    if (entry) this.raise(entry, AT_ITS_LIMIT);
  }

  add(key: string, value: Value): void {
    // Two tries for each new key shrink the table again after busy keys have made it grow.
    this.shrinkTo(this.maxKeys - 1, 2);
    const entry = { key, value, tier: SEEN_ONCE, previous: undefined, next: undefined };
    this.entries.set(key, entry);
    this.tiers[SEEN_ONCE]!.push(entry);
  }

  private shrinkTo(size: number, tries: number): void {
    for (let tried = 0; tried < tries && this.size > size; tried++) {
      const oldest = this.tiers.find((tier) => tier.size > 0)!.first!;
      this.tiers[oldest.tier]!.remove(oldest);
      if (oldest.value.busy) this.tiers[oldest.tier]!.push(oldest);
      else this.entries.delete(oldest.key);
    }
  }

  private raise(entry: Entry<Value>, tier: number): void {
    const rises = tier > entry.tier;
    this.move(entry, rises ? tier : entry.tier);
    if (rises) this.rebalance();
  }

  private rebalance(): void {
    const most = Math.max(1, this.maxKeys * TIER_SHARE);
    for (let tier = AT_ITS_LIMIT; tier > SEEN_ONCE; tier--) {
      const list = this.tiers[tier]!;
      while (list.size > most) this.move(list.first!, tier - 1);
    }
  }

  private move(entry: Entry<Value>, tier: number): void {
    this.tiers[entry.tier]!.remove(entry);
    entry.tier = tier;
    this.tiers[tier]!.push(entry);
  }
}
