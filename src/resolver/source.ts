import type { Clock } from '../support/clock';

/** `host:port`, `[v6]:port` or `unix:path`, alone or with details. */
export type DiscoveredServer =
  | string
  | {
      readonly address: string;
      /** Its share under the weighted rules; 0 drains it. Default: 1. */
      readonly weight?: number;
      /** The zone that it runs in. Default: none. */
      readonly zone?: string;
      /** It gets calls only while no server with a lower number is ready. Default: 0. */
      readonly priority?: number;
      /** The same server's `ip:port` in the other IP family, tried after `address`. */
      readonly alternateAddress?: string;
    };

/** The whole list. An `Error` stands for an entry that could not be read, and becomes a warning. */
export type DiscoveredServers = readonly (DiscoveredServer | Error)[];

/** A value, a promise of one, or a watch. A watch yields an `Error` to fail without ending. */
export type Answer<Value> = Value | PromiseLike<Value> | AsyncIterable<Value | Error>;

/**
 * Finds the servers of `ribbon:///serviceName`.
 *
 * Return the list, or a promise of it, to be asked again every `serverListRefreshInterval`. Or be
 * an async generator that yields the list now and after each change. Either kind is called again
 * with back-off if it throws, or gives no list for 10 s after it is called. `signal` aborts once
 * the answer is no longer wanted.
 */
export type Discover = (
  serviceName: string,
  context: { readonly signal: AbortSignal },
) => Answer<DiscoveredServers>;

/** Finds every IP address of a host name, or rejects. */
export type Lookup = (name: string, signal: AbortSignal) => Promise<string[]>;

export interface Source {
  readonly discover: Discover;
  /** Replaces the system's lookup for the host names that `discover` lists. */
  readonly lookup?: Lookup;
}

export interface SourceContext {
  readonly clock: Clock;
  /** `serverListRefreshInterval`, in milliseconds. */
  readonly interval: number;
}

/** A failure that this package has worded. It holds no secret. */
export class SourceError extends Error {
  override readonly name = 'SourceError';
}

const MAX_REASON_LENGTH = 1000;

/** One printable line, since parts of it come from files and registries. */
export function reasonOf(error: unknown): string {
  // Node reports a failed dual-stack dial as an AggregateError with no message.
  const cause: unknown =
    error instanceof AggregateError && !error.message ? error.errors[0] : error;
  const message = cause instanceof Error ? cause.message : cause;
  if (typeof message !== 'string' || message === '') return 'it failed without a message';
  return message.slice(0, MAX_REASON_LENGTH).replace(/\p{C}+/gu, ' ');
}

/** The result of `read`, or the `SourceError` that it throws. */
export function valueOrError<Value>(read: () => Value): Value | SourceError {
  try {
    return read();
  } catch (error) {
    if (error instanceof SourceError) return error;
    throw error;
  }
}

/** Outside text, cut to a length that suits a message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}...` : text);
}
