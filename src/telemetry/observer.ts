/** What the pipeline tells telemetry, so that no policy depends on OpenTelemetry. */
import type { Metadata, StatusObject } from '@grpc/grpc-js';

export type AttemptKind = 'first' | 'same_instance' | 'next_server' | 'hedge';

export interface AttemptObserver {
  /** May come again: grpc-js picks anew when a connection drops or refuses the stream. */
  picked(
    instance: { readonly address: string; readonly zone?: string | undefined },
    rule?: string,
  ): void;
  /**
   * Comes once, before the call ends. `abandoned` is an attempt that lost to another of the same
   * call; `connectTimeout` is one that waited too long for any connection.
   */
  ended(status: StatusObject, cause?: 'readTimeout' | 'connectTimeout' | 'abandoned'): void;
}

export interface CallObserver {
  /** `metadata` is the attempt's own copy, to add the trace context to. `number` starts at 1. */
  attempt(number: number, kind: AttemptKind, metadata: Metadata): AttemptObserver;
  /** The call has waited this long in a limit's queue. */
  waited(limit: string, milliseconds: number): void;
  refused(by: 'limit' | 'breaker', name: string): void;
  /** The call is about to wait this long before a retry. */
  backingOff(milliseconds: number): void;
  /** A failed attempt will not be retried, for the reason given. */
  notRetried(reason: string, deniedByBudget: boolean): void;
}
