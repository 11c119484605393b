/** Merges the entries that match a method into its policy. */
import { status } from '@grpc/grpc-js';
import { isUnary } from '../support/method';
import type { Method } from '../support/method';
import { scopeOf } from './entries';
import type { Entry } from './entries';
import { DEFAULT_BACKOFF, DEFAULT_BUDGET } from './method-schema';
import type { CallPolicy } from './method-schema';
import type { Config } from './parse';
import type { MethodPolicy } from './policy';

const DEFAULT_READ_TIMEOUT = 5000;

/** Keys from one place in the config. A later layer wins. */
interface Layer {
  readonly path: string;
  readonly keys: CallPolicy;
}

/** The entries that match, the broadest first. An entry that matches twice counts once. */
export function matchingEntries(config: Config, { service, name }: Method): Entry[] {
  const entries = [scopeOf(service, name), scopeOf(service, ''), '*'].flatMap(
    (scope) => config.entryByScope.get(scope) ?? [],
  );
  return [...new Set(entries)].toReversed();
}

export function layersOf(entries: readonly Entry[]): Layer[] {
  const layers = entries.map(({ path, ribbon = {} }) => ({ path: `${path}.ribbon`, keys: ribbon }));
  const standard = entries.slice(-1).flatMap(standardLayer);
  return layers.toSpliced(-1, 0, ...standard);
}

/** A standard policy, as the `ribbon` keys that it stands for. */
function standardLayer({ path, retryPolicy, hedgingPolicy }: Entry): Layer[] {
  if (retryPolicy) {
    const { initialBackoff: initial, maxBackoff: max, backoffMultiplier: multiplier } = retryPolicy;
    const keys: CallPolicy = {
      maxAutoRetries: 0,
      maxAutoRetriesNextServer: retryPolicy.maxAttempts - 1,
      retryableStatusCodes: retryPolicy.retryableStatusCodes,
      retryBackoff: { initial, max, multiplier },
      hedge: false,
    };
    return [{ path: `${path}.retryPolicy`, keys }];
  }
  if (!hedgingPolicy) return [];
  const { maxAttempts, hedgingDelay: delay } = hedgingPolicy;
  const keys: CallPolicy = {
    idempotent: true,
    maxAutoRetries: 0,
    maxAutoRetriesNextServer: maxAttempts - 1,
    retryableStatusCodes: hedgingPolicy.nonFatalStatusCodes,
    retryBackoff: { initial: 0, max: 0, multiplier: 1 },
    hedge: { delay, maxAttempts, maxExtraLoad: Infinity },
  };
  return [{ path: `${path}.hedgingPolicy`, keys }];
}

export function resolvePolicy(config: Config, method: Method): MethodPolicy {
  const entries = matchingEntries(config, method);
  const keys: CallPolicy = {};
  for (const layer of layersOf(entries)) Object.assign(keys, layer.keys);
  const nearest = entries.at(-1);
  const isStandard = (nearest?.retryPolicy ?? nearest?.hedgingPolicy) !== undefined;
  const timeout = nearest?.timeout || Infinity;
  const codes = new Set(keys.retryableStatusCodes ?? [status.UNAVAILABLE]);

  // A stream may rightly stay open for hours, so it inherits no read timeout.
  const own = config.entryByScope.get(scopeOf(method.service, method.name));
  const readTimeout = isUnary(method) ? keys.readTimeout : (own?.ribbon?.readTimeout ?? 0);
  const readTimeoutIsDefault = readTimeout === undefined && !isStandard && timeout === Infinity;
  const hedge = isUnary(method) && keys.hedge;

  return {
    timeout,
    readTimeout: readTimeoutIsDefault ? DEFAULT_READ_TIMEOUT : readTimeout || Infinity,
    readTimeoutIsDefault,
    waitForReady: nearest?.waitForReady ?? false,
    idempotent:
      keys.idempotent ?? (keys.okToRetryOnAllOperations || method.idempotent || undefined),
    maxAutoRetries: keys.maxAutoRetries ?? 0,
    maxAutoRetriesNextServer: keys.maxAutoRetriesNextServer ?? 1,
    retryableStatusCodes: codes,
    retriesReadTimeout: !isStandard || codes.has(status.DEADLINE_EXCEEDED),
    retriesOutage: nearest?.retryPolicy !== undefined && codes.has(status.UNAVAILABLE),
    retryBackoff: keys.retryBackoff ?? DEFAULT_BACKOFF,
    retryBudget: keys.retryBudget ?? DEFAULT_BUDGET,
    hedge: hedge ? { ...hedge, delay: hedge.delay } : undefined,
    maxRequestMessageBytes: nearest?.maxRequestMessageBytes ?? Infinity,
    maxResponseMessageBytes: nearest?.maxResponseMessageBytes ?? Infinity,
    limits: entries.flatMap((entry) => entry.limits),
    breakers: entries.flatMap((entry) => entry.breakers),
  };
}
