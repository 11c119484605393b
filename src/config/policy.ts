import type { status } from '@grpc/grpc-js';
import type { Backoff } from '../support/backoff';
import type { BreakerSettings, LimitSettings } from '../limits/settings';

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

/** How calls to one method are made: every matching entry merged. Times are milliseconds. */
export interface MethodPolicy {
  /** Infinity when there is none. */
  readonly timeout: number;
  /** Per attempt; Infinity when there is none. */
  readonly readTimeout: number;
  /** `readTimeout` is the default, which holds only for a call that has no deadline. */
  readonly readTimeoutIsDefault: boolean;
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
