/** Names limits and breakers, and tells which of a new config's are the same as the old one's. */
import { watchedMethod } from './related';
import { keyOf } from './settings';
import type { BreakerSettings, LimitSettings } from './settings';

type Settings = LimitSettings | BreakerSettings;

interface Scoped<Own> {
  readonly settings: Own;
  /** The names of its entry, joined by commas. */
  readonly scope: string;
}

export interface Named<Own> extends Scoped<Own> {
  /** Unique in its config, and the same wherever its entry stands. */
  readonly name: string;
}

export function nameAll<Own extends Settings>(declared: readonly Scoped<Own>[]): Named<Own>[] {
  const named = declared.map(({ settings, scope }) => {
    return { settings, scope, name: settings.name ?? defaultName(settings, scope) };
  });
  const uses = new Map<string, number>();
  for (const item of named.toSorted((a, b) => (fingerprint(a) < fingerprint(b) ? -1 : 1))) {
    const use = (uses.get(item.name) ?? 0) + 1;
    uses.set(item.name, use);
    if (use > 1) item.name += `#${use}`;
  }
  return named;
}

/** For each new declaration, the old one whose counter it takes over, if any. */
export function matchAll<Old extends { readonly declared: Named<Settings> }>(
  before: readonly Old[],
  after: readonly Named<Settings>[],
): (Old | undefined)[] {
  const matches: (Old | undefined)[] = after.map(() => undefined);
  const unmatched = new Set(before);
  for (const likenesses of LIKENESSES) {
    const candidates = new Map<string, Old[]>();
    for (const old of unmatched) {
      for (const likeness of likenesses(old.declared)) {
        const key = kindOf(old.declared.settings) + likeness;
        if (!candidates.get(key)?.push(old)) candidates.set(key, [old]);
      }
    }
    after.forEach((item, index) => {
      const fits = (old: Old): boolean => unmatched.has(old) && !namedApart(old.declared, item);
      for (const likeness of likenesses(item)) {
        matches[index] ??= candidates.get(kindOf(item.settings) + likeness)?.find(fits);
      }
      if (matches[index]) unmatched.delete(matches[index]);
    });
  }
  return matches;
}

/** What two declarations may have in common, from the surest sign to the weakest. */
const LIKENESSES: ((item: Named<Settings>) => string[])[] = [
  (item) => [fingerprint(item)],
  ({ settings }) => (settings.name === undefined ? [] : [settings.name]),
  ({ scope }) => [scope],
  ({ scope }) => scope.split(','),
];

function fingerprint({ settings, scope }: Scoped<Settings>): string {
  return JSON.stringify([scope, settings]);
}

function namedApart({ settings: a }: Scoped<Settings>, { settings: b }: Scoped<Settings>): boolean {
  return a.name !== undefined && b.name !== undefined && a.name !== b.name;
}

/** A count carries over only between limits that count the same thing in the same way. */
function kindOf(settings: Settings): string {
  if ('strategy' in settings) return settings.strategy;
  return JSON.stringify([
    settings.type,
    keyOf(settings),
    'shared' in settings && settings.shared,
    settings.type === 'tokenBucket' && settings.warmUp !== undefined,
    settings.type === 'related' && watchedMethod(settings),
  ]);
}

function defaultName(settings: Settings, scope: string): string {
  if ('strategy' in settings) return `${settings.strategy}:${scope}`;
  return [settings.type, scope, ...Object.values(keyOf(settings) ?? {})].join(':');
}
