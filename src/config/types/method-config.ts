// Printed from the schema. To update it: UPDATE_TYPES=1 npm test
import type { LimitConfig } from './limit-config';
import type { StatusCode } from './status-code';

/** How calls to some methods are made. */
export type MethodConfig = {
  /** The methods that this entry is for; [{}] is all of them. */
  readonly name?:
    | readonly {
        /** With its package: shop.Stock. Default: every service. */
        readonly service?: string | undefined;
        /** As the proto spells it: Get. Default: every method. */
        readonly method?: string | undefined;
      }[]
    | undefined;
  /** For the whole call. Default none. A duration: milliseconds, or text such as `"0.5s"`. */
  readonly timeout?:
    | string
    | number
    | {
        /** Whole seconds. Default 0. */
        readonly seconds?: number | string | undefined;
        /** Nanoseconds. Default 0. */
        readonly nanos?: number | undefined;
      }
    | undefined;
  /** Wait for a connection until the deadline. Default false. */
  readonly waitForReady?: boolean | undefined;
  /** The largest message to send, in bytes. Default: the channel's limit. */
  readonly maxRequestMessageBytes?: number | string | undefined;
  /** The largest message to accept, in bytes. Default: the channel's limit. */
  readonly maxResponseMessageBytes?: number | string | undefined;
  /** gRPC's retry policy. It retries idempotent methods only. */
  readonly retryPolicy?:
    | {
        /** The first included. */
        readonly maxAttempts: number | string;
        /** The first wait. A duration: milliseconds, or text such as `"0.5s"`. */
        readonly initialBackoff: string | number;
        /** The longest wait. A duration: milliseconds, or text such as `"0.5s"`. */
        readonly maxBackoff: string | number;
        /** Growth per wait. */
        readonly backoffMultiplier: number;
        /** The only codes to retry. */
        readonly retryableStatusCodes: readonly StatusCode[];
      }
    | undefined;
  /** gRPC's hedging policy. It declares the methods idempotent. */
  readonly hedgingPolicy?:
    | {
        /** The first included. */
        readonly maxAttempts: number | string;
        /** Wait before each further attempt. Default 0. A duration: milliseconds, or text such as `"0.5s"`. */
        readonly hedgingDelay?: string | number | undefined;
        /** Codes that do not end the call. Default none. */
        readonly nonFatalStatusCodes?: readonly StatusCode[] | undefined;
      }
    | undefined;
  /** Merged key by key: every method, the service, the method. */
  readonly ribbon?:
    | {
        /** Per attempt; 0 is none. Default 5s, for calls with no deadline. A duration: milliseconds, or text such as `"0.5s"`. */
        readonly readTimeout?: string | number | undefined;
        /** Retries on the same instance, for each instance. Default 0. */
        readonly maxAutoRetries?: number | undefined;
        /** Moves to another instance. Default 1. */
        readonly maxAutoRetriesNextServer?: number | undefined;
        /** Whether a call may run twice. Default: from the proto. */
        readonly idempotent?: boolean | undefined;
        /** Treat every method as idempotent. Default false. */
        readonly okToRetryOnAllOperations?: boolean | undefined;
        /** Codes to retry. Default ["UNAVAILABLE"]. */
        readonly retryableStatusCodes?: readonly StatusCode[] | undefined;
        /** The wait before an instance that the call has tried. */
        readonly retryBackoff?:
          | {
              /** The first wait. Default 25ms. A duration: milliseconds, or text such as `"0.5s"`. */
              readonly initial?: string | number | undefined;
              /** The longest wait. Default 1s, or `initial` if that is longer. A duration: milliseconds, or text such as `"0.5s"`. */
              readonly max?: string | number | undefined;
              /** Growth per wait. Default 2. */
              readonly multiplier?: number | undefined;
            }
          | undefined;
        /** Caps retries over the last 10 s; false is no cap. Default on. */
        readonly retryBudget?:
          | boolean
          | {
              /** Retries per call. Default 0.2. */
              readonly ratio?: number | undefined;
              /** Retries per second that are always allowed. Default 10. */
              readonly minPerSecond?: number | undefined;
            }
          | undefined;
        /** Race a slow idempotent unary call on another instance. Default off. */
        readonly hedge?:
          | boolean
          | {
              /** Wait before each further attempt. Default: from recent latencies. A duration: milliseconds, or text such as `"0.5s"`. */
              readonly delay?: string | number | undefined;
              /** The first included. Default 2. */
              readonly maxAttempts?: number | undefined;
              /** Hedges per call. Default 0.1. */
              readonly maxExtraLoad?: number | undefined;
            }
          | undefined;
        /** Each is one counter for all methods of this entry. */
        readonly limits?: readonly LimitConfig[] | undefined;
        /** Each is one breaker for all methods of this entry. */
        readonly breakers?:
          | readonly {
              /** Shown in refusals, spans, metrics and the snapshot. Default: a generated one. */
              readonly name?: string | undefined;
              /** What is measured. */
              readonly strategy: 'errorRatio' | 'errorCount' | 'slowRatio' | (string & {});
              /** It opens above this share (0 to 1) or number of calls. */
              readonly threshold: number;
              /** For slowRatio: a call that takes longer is slow. A duration: milliseconds, or text such as `"0.5s"`. */
              readonly slowCall?: string | number | undefined;
              /** Calls that must end in a window before it can open. Default: 5. */
              readonly minCalls?: number | undefined;
              /** The time over which calls are counted. Default: 1s. A duration: milliseconds, or text such as `"0.5s"`. */
              readonly window?: string | number | undefined;
              /** How long it refuses calls before it tries one. Default: 10s. A duration: milliseconds, or text such as `"0.5s"`. */
              readonly openFor?: string | number | undefined;
            }[]
          | undefined;
      }
    | undefined;
};
