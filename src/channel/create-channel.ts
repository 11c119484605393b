import { isDeepStrictEqual } from 'node:util';
import { Channel } from '@grpc/grpc-js';
import type { ChannelCredentials, ChannelOptions } from '@grpc/grpc-js';
import { RECONNECT_OPTIONS } from '../balancer/connection';
import { Hub, HUB_OPTION, isRibbonTarget } from '../balancer/hub';
import type { Config, ServiceConfig } from '../config';
import { ConfigError } from '../support/config-error';
import type { ChannelRibbonOptions } from './options';
import { readConfig } from './read-config';
import { register } from './register';
import { RibbonChannel } from './ribbon-channel';
import { methodsOfServices } from './services';

// How often a lost connection may make grpc-js's DNS resolver ask again.
const DNS_GAP_MS = 1000;

/**
 * A channel to share between clients, or to hand to nice-grpc. It starts connecting at once.
 * Without `config` it reads the channel option `grpc.service_config`, else uses the defaults.
 */
export function createChannel(
  target: string,
  credentials: ChannelCredentials,
  config: ServiceConfig | string | undefined,
  options: ChannelRibbonOptions,
): RibbonChannel {
  register();
  const methods = methodsOfServices(options?.services);
  const { 'grpc.service_config': configOption, ...channelOptions } = options.channelOptions ?? {};
  if (config !== undefined && configOption !== undefined) {
    const problem = 'is given beside a config of its own, and one would be ignored: merge the two';
    throw new ConfigError('grpc.service_config', problem);
  }
  const parsed = readConfig(config ?? configOption, options);
  const { stockPolicy } = parsed;
  const hub = new Hub(target, parsed, options);
  const inner = new Channel(target, credentials, innerOptions(hub, channelOptions));
  const reconfigure = (input: unknown): Config => {
    const next = readConfig(input, options);
    if (!isDeepStrictEqual(next.stockPolicy, stockPolicy)) {
      const problem = "a live channel cannot change to or from one of grpc-js's own policies";
      throw new ConfigError('loadBalancingConfig', problem);
    }
    hub.configure(next, options.rules);
    return next;
  };
  return new RibbonChannel({ inner, hub, config: parsed, methods, options, reconfigure });
}

function innerOptions(hub: Hub, given: ChannelOptions): ChannelOptions {
  const { balancer } = hub.config;
  return {
    // A proxy from the environment would replace our resolver with a DNS lookup of the proxy.
    ...(isRibbonTarget(hub.target) ? { 'grpc.enable_http_proxy': 0 } : {}),
    'grpc.dns_min_time_between_resolutions_ms': Math.min(
      DNS_GAP_MS,
      balancer.serverListRefreshInterval,
    ),
    ...RECONNECT_OPTIONS,
    // Connections are never shared, and the global pool is searched in linear time.
    'grpc.use_local_subchannel_pool': 1,
    ...given,
    // grpc-js gets the policy alone: it misreads timeouts, and would retry beside us.
    'grpc.service_config': JSON.stringify({ loadBalancingConfig: hub.loadBalancingConfig }),
    'grpc.service_config_disable_resolution': 1,
    [HUB_OPTION]: hub,
  };
}
