import type { Channel } from '@grpc/grpc-js';
import { hubOf, isRibbonTarget, RIBBON } from '../balancer/hub';
import type { Hub } from '../balancer/hub';
import type { Config, ServiceConfig } from '../config';
import { ConfigError } from '../support/config-error';
import { isLoadBalancerNameRegistered, setUpOf } from '../support/grpc-internals';
import type { ChannelRibbonOptions } from './options';
import { readConfig } from './read-config';
import { register } from './register';
import { RibbonChannel } from './ribbon-channel';
import { methodsOfServices } from './services';

/**
 * Puts the interceptors around a channel that already exists. Over a balancer that is not ours, it
 * retries only idempotent calls and cannot choose their instance. Closing it closes `channel`.
 */
export function wrapChannel(
  channel: Channel,
  config: ServiceConfig | string | undefined,
  options: Omit<ChannelRibbonOptions, 'channelOptions' | 'discover'>,
): RibbonChannel {
  register();
  const methods = methodsOfServices(options?.services);
  checkWrappable(channel);
  const hub = findHub(channel);
  const original = hub?.config;
  const reconfigure = (input: unknown): Config => {
    const next = readConfig(input, options);
    if (hub && original) {
      const { balancer } = next.declaresBalancer ? next : original;
      const healthCheckService = next.healthCheckService ?? original.healthCheckService;
      if (next.stockPolicy)
        throw needsNewChannel(
          'loadBalancingConfig',
          "cannot change to one of grpc-js's own policies",
        );
      hub.configure({ ...original, balancer, healthCheckService }, options.rules);
    } else if (next.declaresBalancer) {
      throw needsNewChannel('loadBalancingConfig', 'has a balancer that is not ribbon');
    } else if (next.healthCheckService !== undefined) {
      throw needsNewChannel('healthCheckConfig', 'has a balancer that is not ribbon');
    }
    return next;
  };
  return new RibbonChannel({
    inner: channel,
    hub,
    config: reconfigure(config),
    methods,
    options,
    reconfigure,
  });
}

function needsNewChannel(path: string, fault: string): ConfigError {
  return new ConfigError(path, `the wrapped channel ${fault}; remove this, or use createChannel`);
}

function checkWrappable(channel: Channel): void {
  if (channel instanceof RibbonChannel) {
    throw new ConfigError('', 'The channel is already a RibbonChannel; call its updateConfig');
  }
  const problem = innerConfigProblem(channel);
  if (problem) throw new ConfigError("the wrapped channel's grpc.service_config", problem);
}

function innerConfigProblem(channel: Channel): string | undefined {
  const { methodConfig = [], loadBalancingPolicy } = setUpOf(channel).serviceConfig ?? {};
  // Retries on two levels would multiply, and the inner ones know nothing of idempotency.
  if (methodConfig.some((entry) => entry.retryPolicy ?? entry.hedgingPolicy)) {
    return "has a retryPolicy or hedgingPolicy; move it into wrapChannel's config";
  }
  // Our resolver hands grpc-js a config that it reads rightly.
  if (isRibbonTarget(channel.getTarget())) return undefined;
  if (methodConfig.some(({ timeout }) => timeout && timeout.nanos % 1e6 !== 0)) {
    return "has a timeout whose fraction grpc-js reads as nanoseconds; move it into wrapChannel's config";
  }
  return loadBalancingPolicy === RIBBON
    ? 'has a loadBalancingPolicy, which grpc-js ignores; use loadBalancingConfig'
    : undefined;
}

function findHub(channel: Channel): Hub | undefined {
  const target = channel.getTarget();
  const { options, serviceConfig } = setUpOf(channel);
  const policy = serviceConfig?.loadBalancingConfig.find((entry) =>
    Object.keys(entry).some(isLoadBalancerNameRegistered),
  );
  const key = isRibbonTarget(target) ? options : policy?.[RIBBON];
  const hub = options && key && hubOf(target, options, key);
  return hub?.config.stockPolicy ? undefined : hub;
}
