import type { CallProperties, Client, ClientOptions } from '@grpc/grpc-js';
import type { ServiceConfig } from '../config';
import { createChannel } from './create-channel';
import type { MethodTable } from './method-table';
import type { RibbonOptions } from './options';
import { register } from './register';
import { RibbonChannel } from './ribbon-channel';
import { describeMethod, methodsOf } from './services';

type Invocation = CallProperties<unknown, unknown>;

/**
 * The options that make a grpc-js client use grpc-ribbon. They spread beside other options.
 * Without `config` it reads the channel option `grpc.service_config`, else uses the defaults.
 * A bad config throws a `ConfigError` when the client is built.
 */
export function ribbon(
  config?: ServiceConfig | string,
  options: RibbonOptions = {},
): ClientOptions {
  register();
  const { services = [], callInvocationTransformer: transform } = options;
  return {
    channelFactoryOverride(target, credentials, clientOptions) {
      const channelOptions = { ...options.channelOptions, ...clientOptions };
      return createChannel(target, credentials, config, { ...options, services, channelOptions });
    },
    // Unlike an interceptor, this always runs, and has the client as `this`.
    callInvocationTransformer(this: Client, original: Invocation): Invocation {
      const invocation = transform ? (transform.call(this, original) as Invocation) : original;
      const { channel } = invocation;
      return channel instanceof RibbonChannel
        ? introduce(channel.methods, this, invocation)
        : invocation;
    },
  };
}

/** Tells the channel what it cannot see for itself: the method's shape, options and request. */
function introduce(methods: MethodTable, client: Client, invocation: Invocation): Invocation {
  const definition = invocation.methodDefinition;
  const { path } = definition;
  if (!methods.has(path)) {
    const declared = methodsOf(client.constructor);
    methods.add([...declared, describeMethod(path, definition)]);
    if (declared.length > 0) methods.warnOfUnmatchedNames();
  }
  if (!methods.plan(path).needsRequest) return invocation;
  // Catching the request as it is serialized sees what interceptors did to it, and saves decoding.
  const requestSerialize = (request: unknown): Buffer => {
    const bytes = definition.requestSerialize(request);
    methods.requests.set(bytes, request);
    return bytes;
  };
  return { ...invocation, methodDefinition: { ...definition, requestSerialize } };
}

/** The channel of a client that was built with `ribbon()` or on a `RibbonChannel`, typed. */
export function ribbonChannel(client: Pick<Client, 'getChannel'>): RibbonChannel {
  const channel = client.getChannel();
  if (channel instanceof RibbonChannel) return channel;
  throw new TypeError('This client was not built with ribbon(), createChannel or wrapChannel');
}
