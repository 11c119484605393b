/** Checks `methodConfig` as a whole, and indexes its entries by the names that they match. */
import type { BreakerSettings, LimitSettings } from '../limits/settings';
import { ConfigError } from '../support/config-error';
import type { CallPolicy, MethodEntry } from './method-schema';
import type { Declared } from './policy';
import { quote } from './wording';

export interface Entry extends MethodEntry {
  /** `methodConfig[0]` */
  readonly path: string;
  readonly limits: readonly Declared<LimitSettings>[];
  readonly breakers: readonly Declared<BreakerSettings>[];
}

/** `*`, `shop.Stock/*` or `shop.Stock/Get`. */
export function scopeOf(service: string, method: string): string {
  return service === '' ? '*' : `${service}/${method || '*'}`;
}

export function readEntries(methodConfig: readonly MethodEntry[], warnings: string[]): Entry[] {
  return methodConfig.flatMap((entry, index) => {
    const path = `methodConfig[${index}]`;
    checkStandardPolicy(entry, path);
    if (entry.name.length === 0) {
      const problem = 'names no method; write "name": [{}] for all of them';
      if (entry.ribbon) throw new ConfigError(path, problem);
      // gRPC allows such an entry, and skips it.
      warnings.push(`${path}: ${problem}`);
      return [];
    }
    const scopes = entry.name.map(({ service, method }) => scopeOf(service, method));
    const scope = scopes.toSorted().join();
    const declare = <Settings>(key: string, list: Settings[] = []): Declared<Settings>[] =>
      list.map((settings, at) => ({ settings, path: `${path}.ribbon.${key}[${at}]`, scope }));
    const limits = declare('limits', entry.ribbon?.limits);
    return { ...entry, path, limits, breakers: declare('breakers', entry.ribbon?.breakers) };
  });
}

export function indexByScope(entries: readonly Entry[]): Map<string, Entry> {
  const byScope = new Map<string, Entry>();
  for (const entry of entries) {
    for (const [index, { service, method }] of entry.name.entries()) {
      const scope = scopeOf(service, method);
      const earlier = byScope.get(scope);
      if (earlier) {
        const problem = `${quote(scope)} is already named in ${earlier.path}; name it once`;
        throw new ConfigError(`${entry.path}.name[${index}]`, problem);
      }
      byScope.set(scope, entry);
    }
  }
  return byScope;
}

const RETRY_KEYS: readonly (keyof CallPolicy)[] = [
  'maxAutoRetries',
  'maxAutoRetriesNextServer',
  'retryableStatusCodes',
  'retryBackoff',
];

/** Of two keys that set the same thing in one entry, one would be ignored. */
function checkStandardPolicy(entry: MethodEntry, path: string): void {
  const { retryPolicy, hedgingPolicy, ribbon = {} } = entry;
  if (retryPolicy && hedgingPolicy) {
    throw new ConfigError(path, 'has both retryPolicy and hedgingPolicy; keep one');
  }
  if (!retryPolicy && !hedgingPolicy) return;
  const clashes = RETRY_KEYS.filter((key) => ribbon[key] !== undefined);
  if (hedgingPolicy && ribbon.hedge !== undefined) clashes.push('hedge');
  if (hedgingPolicy && ribbon.idempotent === false) clashes.push('idempotent');
  if (clashes.length > 0) {
    const policy = retryPolicy ? 'retryPolicy' : 'hedgingPolicy';
    throw new ConfigError(`${path}.ribbon.${clashes[0]}`, `${policy} sets this too; keep one`);
  }
}
