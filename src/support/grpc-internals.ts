/** The one file that reaches past grpc-js's stable API. Tests pin each fact that it relies on. */
import type { ClientHttp2Session } from 'node:http2';
import { experimental, logVerbosity } from '@grpc/grpc-js';
import type { Channel, ChannelOptions } from '@grpc/grpc-js';

export type GrpcCall = experimental.CallStream;
export type MessageContext = Parameters<GrpcCall['sendMessageWithContext']>[0];
export type AuthContext = NonNullable<ReturnType<GrpcCall['getAuthContext']>>;
export type ParentCall = NonNullable<Parameters<Channel['createCall']>[3]>;

export type ChannelControlHelper = experimental.ChannelControlHelper;
export type Endpoint = experimental.Endpoint;
export type GrpcUri = experimental.GrpcUri;
export type LoadBalancer = experimental.LoadBalancer;
export type PickArgs = experimental.PickArgs;
export type Picker = experimental.Picker;
export type PickResult = experimental.PickResult;
export type Resolver = experimental.Resolver;
export type ResolverListener = experimental.ResolverListener;
export type StatusOr<T> = experimental.StatusOr<T>;
export type Subchannel = experimental.SubchannelInterface;
export type TypedLoadBalancingConfig = experimental.TypedLoadBalancingConfig;

export type SubchannelChannel = ReturnType<Subchannel['getChannel']>;
export type RealSubchannel = ReturnType<Subchannel['getRealSubchannel']>;
export type StreamArguments = Parameters<RealSubchannel['createCall']>;
export type StreamListener = StreamArguments[3];
/** `rstCode` is set when grpc-js made the status up from a reset stream. */
export type StreamStatus = Parameters<StreamListener['onReceiveStatus']>[0];

export const {
  BaseSubchannelWrapper,
  PickResultType,
  isLoadBalancerNameRegistered,
  parseLoadBalancingConfig,
  registerLoadBalancerType,
  registerResolver,
  statusOrFromError,
  statusOrFromValue,
  subchannelAddressToString,
} = experimental;

/** The name of a channel option that grpc-js hands to resolver and balancer, and no further. */
export function privateOption(name: string): string {
  return `${experimental.SUBCHANNEL_ARGS_EXCLUDE_KEY_PREFIX}.ribbon.${name}`;
}

/** Logs under `GRPC_TRACE=ribbon`. */
export function trace(text: string): void {
  // grpc-js drops debug lines unless it is asked for them too.
  const debugging = process.env.GRPC_VERBOSITY?.toUpperCase() === 'DEBUG';
  experimental.trace(debugging ? logVerbosity.DEBUG : logVerbosity.ERROR, 'ribbon', text);
}

interface SetUp {
  options?: ChannelOptions;
  serviceConfig?: {
    loadBalancingConfig: Record<string, object>[];
    loadBalancingPolicy?: string;
    methodConfig: { retryPolicy?: object; hedgingPolicy?: object; timeout?: { nanos: number } }[];
  };
}

interface ChannelInsides {
  internalChannel?: {
    options?: ChannelOptions;
    resolvingLoadBalancer?: { defaultServiceConfig?: SetUp['serviceConfig'] };
  };
}

/** How an existing channel was set up: the very objects that its resolver and balancer get. */
export function setUpOf(channel: Channel): SetUp {
  const inner = (channel as unknown as ChannelInsides).internalChannel;
  return {
    options: inner?.options,
    serviceConfig: inner?.resolvingLoadBalancer?.defaultServiceConfig,
  };
}

/** grpc-js has no way to make a call that does not keep the process alive, but its session has. */
export function sessionOf(subchannel: Subchannel): ClientHttp2Session | undefined {
  const real = subchannel.getRealSubchannel() as unknown;
  return (real as { transport?: { session?: ClientHttp2Session } }).transport?.session;
}
