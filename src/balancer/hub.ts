import { ConfigError } from '../support/config-error';
import type { ChannelOptions } from '@grpc/grpc-js';
import { checkWholeSeconds, parseConfig, plainChannelConfig } from '../config';
import type { Config } from '../config';
import type { Discover } from '../resolver/source';
import type { RuleFactory } from '../rules/rule';
import { systemClock } from '../support/clock';
import type { Environment } from '../support/environment';
import type { RibbonEvent } from '../support/events';
import { isLoadBalancerNameRegistered, privateOption } from '../support/grpc-internals';
import { reportEvent } from '../support/reporter';
import { Fleet } from './fleet';

/** The name of the balancer in a service config, and the scheme of the resolver. */
export const RIBBON = 'ribbon';
export const HUB_OPTION = privateOption('hub');
/** Carries the server list, with the weights and zones that grpc-js's endpoints cannot. */
export const SERVERS_OPTION = privateOption('servers');

/** Who hears of what happens below the channel. */
interface HubListener {
  event(event: RibbonEvent): void;
  connectTimedOut(address: string): void;
}

interface HubOptions {
  readonly clock?: Environment['clock'] | undefined;
  readonly random?: Environment['random'] | undefined;
  readonly rules?: Readonly<Record<string, RuleFactory>> | undefined;
  readonly discover?: Discover | undefined;
}

/**
 * What the channel, resolver and balancer of one target share. grpc-js builds the last two itself,
 * and destroys the balancer whenever the channel idles; the hub outlives both.
 */
export class Hub {
  readonly environment: Environment;
  readonly fleet: Fleet;
  readonly discover: Discover | undefined;
  listener: HubListener;
  /** Set by the balancer and the resolver while they run. */
  reconfigureBalancer: (() => void) | undefined = undefined;
  reconfigureResolver: (() => void) | undefined = undefined;
  refreshServers: (() => void) | undefined = undefined;

  constructor(
    readonly target: string,
    public config: Config,
    { clock = systemClock, random = Math.random, rules, discover }: HubOptions = {},
  ) {
    this.discover = discover;
    this.listener = {
      event: (event) => reportEvent(target, event, undefined),
      connectTimedOut() {},
    };
    this.environment = { clock, random, emit: (event) => this.listener.event(event) };
    this.checkSource(config);
    this.fleet = new Fleet(config.balancer, this.environment, rules);
  }

  /** Changes nothing if it throws. */
  configure(config: Config, rules: HubOptions['rules']): void {
    this.checkSource(config);
    this.fleet.configure(config.balancer, rules);
    this.config = config;
    this.reconfigureBalancer?.();
    this.reconfigureResolver?.();
  }

  /** The policy list for grpc-js, which gets none of our settings. */
  get loadBalancingConfig(): object[] {
    return [this.config.stockPolicy ?? { [RIBBON]: {} }];
  }

  /** grpc-js prints channel options as JSON when it traces. */
  toJSON(): string {
    return RIBBON;
  }

  private checkSource({ balancer: { listOfServers, discovery } }: Config): void {
    const sources = Object.entries({ listOfServers, discovery, 'options.discover': this.discover });
    const given = sources.filter(([, source]) => source !== undefined).map(([name]) => name);
    const { target } = this;
    let problem: string | undefined;
    if (!isRibbonTarget(target)) {
      if (given.length > 0) {
        problem = `${given[0]} needs a target such as "ribbon:///NAME", but the target is "${target}"`;
      }
    } else if (given.length === 0) {
      problem = `"${target}" has no servers: set listOfServers, discovery or options.discover`;
    } else if (given.length > 1) {
      problem = `${given.join(' and ')} both name the servers: remove one`;
    }
    if (problem) throw new ConfigError('loadBalancingConfig[].ribbon', problem);
  }
}

export function isRibbonTarget(target: string): boolean {
  // `ribbon:50051` could be a host and a port, but grpc-js gives the scheme precedence too.
  return target.startsWith(`${RIBBON}:`);
}

const plainHubs = new WeakMap<object, Hub>();

/**
 * The hub of a channel with these options. A plain channel brings none, so one is made from its
 * `grpc.service_config` and kept under `key`, an object that lives as long as that channel.
 */
export function hubOf(target: string, options: ChannelOptions, key: object): Hub {
  let hub = (options[HUB_OPTION] as Hub | undefined) ?? plainHubs.get(key);
  if (hub) return hub;
  const config = parseConfig(options['grpc.service_config'], {
    customRules: [],
    hasRedis: false,
    isPolicyRegistered: isLoadBalancerNameRegistered,
  });
  // Throws for whatever would need the interceptors.
  plainChannelConfig(config);
  if (!isRibbonTarget(target)) checkWholeSeconds(config);
  hub = new Hub(target, config);
  for (const message of config.warnings) hub.environment.emit({ type: 'warning', message });
  plainHubs.set(key, hub);
  return hub;
}
