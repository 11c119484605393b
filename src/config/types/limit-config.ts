// Printed from the schema. To update it: UPDATE_TYPES=1 npm test
import type { KeyConfig } from './key-config';

/** One limit. */
export type LimitConfig =
  | {
      readonly type: 'tokenBucket' | (string & {});
      /** Calls per second. */
      readonly rate: number;
      /** Tokens that the bucket holds. Default: a second's worth, at least 1. */
      readonly burst?: number | undefined;
      /** Tokens at the start. Default: a full bucket. */
      readonly initialTokens?: number | undefined;
      /** How long a call may queue before it is refused. Default: 0. A duration: milliseconds, or text such as `"0.5s"`. */
      readonly maxWait?: string | number | undefined;
      /** Space calls evenly, and climb to `rate` over this time. Default: none. A duration: milliseconds, or text such as `"0.5s"`. */
      readonly warmUp?: string | number | undefined;
      /** Count in Redis, across all processes. Default: false. */
      readonly shared?: boolean | undefined;
      /** Shown in refusals, spans, metrics and the snapshot. Default: a generated one. */
      readonly name?: string | undefined;
      /** Keep one counter per value of this key. Calls without it pass. Default: one counter. */
      readonly per?: KeyConfig | undefined;
      /** The rate or limit for single values of `per`. Default: none. */
      readonly overrides?: { readonly [key: string]: number } | undefined;
      /** How many values of `per` are remembered. Default: 10000. */
      readonly maxKeys?: number | undefined;
    }
  | {
      readonly type: 'fixedWindow' | (string & {});
      /** Calls per window. */
      readonly limit: number;
      /** The time over which calls are counted. Default: 1s. A duration: milliseconds, or text such as `"0.5s"`. */
      readonly window?: string | number | undefined;
      /** Count in Redis, across all processes. Default: false. */
      readonly shared?: boolean | undefined;
      /** Shown in refusals, spans, metrics and the snapshot. Default: a generated one. */
      readonly name?: string | undefined;
      /** Keep one counter per value of this key. Calls without it pass. Default: one counter. */
      readonly per?: KeyConfig | undefined;
      /** The rate or limit for single values of `per`. Default: none. */
      readonly overrides?: { readonly [key: string]: number } | undefined;
      /** How many values of `per` are remembered. Default: 10000. */
      readonly maxKeys?: number | undefined;
    }
  | {
      readonly type: 'slidingWindow' | (string & {});
      /** Calls per window. */
      readonly limit: number;
      /** The time over which calls are counted. Default: 1s. A duration: milliseconds, or text such as `"0.5s"`. */
      readonly window?: string | number | undefined;
      /** The steps in which the window moves. Default: 10. */
      readonly buckets?: number | undefined;
      /** Count in Redis, across all processes. Default: false. */
      readonly shared?: boolean | undefined;
      /** Shown in refusals, spans, metrics and the snapshot. Default: a generated one. */
      readonly name?: string | undefined;
      /** Keep one counter per value of this key. Calls without it pass. Default: one counter. */
      readonly per?: KeyConfig | undefined;
      /** The rate or limit for single values of `per`. Default: none. */
      readonly overrides?: { readonly [key: string]: number } | undefined;
      /** How many values of `per` are remembered. Default: 10000. */
      readonly maxKeys?: number | undefined;
    }
  | {
      readonly type: 'leakyBucket' | (string & {});
      /** Calls per second. */
      readonly rate: number;
      /** Calls that may queue. */
      readonly capacity: number;
      /** Count in Redis, across all processes. Default: false. */
      readonly shared?: boolean | undefined;
      /** Shown in refusals, spans, metrics and the snapshot. Default: a generated one. */
      readonly name?: string | undefined;
      /** Keep one counter per value of this key. Calls without it pass. Default: one counter. */
      readonly per?: KeyConfig | undefined;
      /** The rate or limit for single values of `per`. Default: none. */
      readonly overrides?: { readonly [key: string]: number } | undefined;
      /** How many values of `per` are remembered. Default: 10000. */
      readonly maxKeys?: number | undefined;
    }
  | {
      readonly type: 'concurrency' | (string & {});
      /** Calls in flight. */
      readonly limit: number;
      /** How long a call may queue before it is refused. Default: 0. A duration: milliseconds, or text such as `"0.5s"`. */
      readonly maxWait?: string | number | undefined;
      /** Shown in refusals, spans, metrics and the snapshot. Default: a generated one. */
      readonly name?: string | undefined;
      /** Keep one counter per value of this key. Calls without it pass. Default: one counter. */
      readonly per?: KeyConfig | undefined;
      /** The rate or limit for single values of `per`. Default: none. */
      readonly overrides?: { readonly [key: string]: number } | undefined;
      /** How many values of `per` are remembered. Default: 10000. */
      readonly maxKeys?: number | undefined;
    }
  | {
      readonly type: 'adaptiveConcurrency' | (string & {});
      /** Shown in refusals, spans, metrics and the snapshot. Default: a generated one. */
      readonly name?: string | undefined;
      /** The limit never falls below this. Default: 4, or `max` if less. */
      readonly min?: number | undefined;
      /** Calls in flight never exceed this. Default: no bound. */
      readonly max?: number | undefined;
    }
  | {
      readonly type: 'related' | (string & {});
      /** Shown in refusals, spans, metrics and the snapshot. Default: a generated one. */
      readonly name?: string | undefined;
      /** The method to give way to, such as shop.Stock/Take. */
      readonly method: string;
      /** Calls are refused once that method reaches this figure. */
      readonly limit: number;
      /** That method's calls per second, or its calls in flight. Default: rate. */
      readonly metric?: 'rate' | 'concurrency' | (string & {}) | undefined;
    }
  | {
      readonly type: 'system' | (string & {});
      /** Shown in refusals, spans, metrics and the snapshot. Default: a generated one. */
      readonly name?: string | undefined;
      /** The share in use, from 0 to 1, of the container's or host's CPU. Default: no bound. */
      readonly maxCpu?: number | undefined;
      /** The one-minute load average above which queueing is refused. Default: no bound. */
      readonly maxLoad?: number | undefined;
      /** The worst event-loop delay in the last second. Default: no bound. A duration: milliseconds, or text such as `"0.5s"`. */
      readonly maxEventLoopDelay?: string | number | undefined;
      /** The mean duration of unary calls in the last second. Default: no bound. A duration: milliseconds, or text such as `"0.5s"`. */
      readonly maxLatency?: string | number | undefined;
      /** Calls in flight. Default: no bound. */
      readonly maxConcurrency?: number | undefined;
      /** Calls per second. Default: no bound. */
      readonly maxRate?: number | undefined;
    };
