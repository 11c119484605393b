import type { CallInvocationTransformer, ChannelOptions } from '@grpc/grpc-js';
import type { TelemetryOptions } from '../interceptors/telemetry';
import type { RedisClient } from '../limits/redis/client';
import type { Discover } from '../resolver/source';
import type { RuleFactory } from '../rules/rule';
import type { Clock, Random } from '../support/clock';
import type { RibbonEvent } from '../support/events';

/** What a service config cannot hold, because it is not JSON. */
export interface RibbonOptions extends TelemetryOptions {
  /**
   * The services that will be called, for the shape and idempotency of their methods: generated
   * client classes, or the definitions of proto-loader, ts-proto, nice-grpc or protobuf-ts.
   * `ribbon()` finds them by itself on a proto-loader or ts-proto client.
   */
  services?: readonly object[];
  /** grpc-js's own options. Default: none. */
  channelOptions?: ChannelOptions;
  /** Your own rules, by the name that the config's `rule` uses. Default: none. */
  rules?: Readonly<Record<string, RuleFactory>>;
  /** Your own source of servers, in place of `listOfServers` and `discovery`. Default: none. */
  discover?: Discover;
  /**
   * An ioredis or node-redis client, for limits with `shared: true`. You connect and close it.
   * Default: none.
   */
  redis?: RedisClient;
  /**
   * Runs before the one that `ribbon()` sets, which a client's own option would replace. Default:
   * none.
   */
  callInvocationTransformer?: CallInvocationTransformer;
  /** Default: warnings go to `process.emitWarning`. Every event is logged under `GRPC_TRACE=ribbon`. */
  onEvent?: (event: RibbonEvent) => void;
  /** For tests. Default: the process's monotonic clock and Node's timers. */
  clock?: Clock;
  /** For tests. Default: `Math.random`. */
  random?: Random;
}

/** A bare channel cannot tell a unary call from a stream, so it must be told the services. */
export type ChannelRibbonOptions = Omit<RibbonOptions, 'callInvocationTransformer'> &
  Required<Pick<RibbonOptions, 'services'>>;
