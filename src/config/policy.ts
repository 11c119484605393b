import type { status } from '@grpc/grpc-js';
import type { BreakerSettings, LimitSettings } from '../limits/settings';
import type { Backoff } from '../support/backoff';
import type { ReadTimeoutSettings } from '../support/read-timeout';

/** A limit or breaker, with the entry that declares it. One object stands for one counter. */
export interface Declared<Settings> {
  readonly settings: Settings;
  /** `methodConfig[0].ribbon.limits[1]` */
  readonly path: string;
  /** The entry's names, sorted and joined by commas: `*`, `shop.Stock/*`, `shop.Stock/Get`. */
  readonly scope: string;
}

export interface HedgePolicy {
  /** Undefined: chosen from the method's recent latencies. */
  readonly delay: number | undefined;
  /** The first attempt included. */
  readonly maxAttempts: number;
  /** Hedges per call, over time. Infinity under the standard `hedgingPolicy`. */
  readonly maxExtraLoad: number;
}

/** gRPC's `hedgingPolicy`: it has no budget, and its hedges and retries share one count. */
export function isStandardHedge(hedge: HedgePolicy | undefined): boolean {
  return hedge?.maxExtraLoad === Infinity;
}

/** How calls to one method are made: every matching entry merged. Times are milliseconds. */
export interface MethodPolicy extends ReadTimeoutSettings {
  /** Infinity when there is none. */
  readonly timeout: number;
  readonly waitForReady: boolean;
  /** Undefined leaves it to each call's `idempotentRequest` Metadata option. */
  readonly idempotent: boolean | undefined;
  readonly maxAutoRetries: number;
  readonly maxAutoRetriesNextServer: number;
  readonly retryableStatusCodes: ReadonlySet<status>;
  /** False under a standard policy that does not list `DEADLINE_EXCEEDED`. */
  readonly retriesReadTimeout: boolean;
  /** A standard `retryPolicy` also retries a call that finds every instance down, as in gRPC. */
  readonly retriesOutage: boolean;
  readonly retryBackoff: Backoff;
  readonly retryBudget: { readonly ratio: number; readonly minPerSecond: number } | false;
  /** Undefined when off, and for every stream. */
  readonly hedge: HedgePolicy | undefined;
  /** Bytes; Infinity when there is no limit. */
  readonly maxRequestMessageBytes: number;
  readonly maxResponseMessageBytes: number;
  readonly limits: readonly Declared<LimitSettings>[];
  readonly breakers: readonly Declared<BreakerSettings>[];
}
