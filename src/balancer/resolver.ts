import { isDeepStrictEqual } from 'node:util';
import { status } from '@grpc/grpc-js';
import type { ChannelOptions, ServiceConfig } from '@grpc/grpc-js';
import { HUB_OPTION, hubOf, RIBBON, SERVERS_OPTION } from './hub';
import type { Hub } from './hub';
import { plainChannelConfig } from '../config';
import { statusOrFromError, statusOrFromValue } from '../support/grpc-internals';
import type { GrpcUri, Resolver, ResolverListener } from '../support/grpc-internals';
import type { Server } from '../support/server';
import { ServerFeed } from '../resolver/server-feed';
import type { SourceSettings } from '../resolver/settings';

/** Resolves `ribbon:///NAME` by passing on what the configured source says. */
export class RibbonResolver implements Resolver {
  private readonly serviceName: string;
  private readonly hub: Hub;
  private readonly serviceConfig: ServiceConfig;
  private running: { feed: ServerFeed; settings: SourceSettings } | undefined = undefined;
  private hasListed = false;

  /** grpc-js builds it with the channel, so a bad config on a plain channel throws there. */
  constructor(
    target: GrpcUri,
    private readonly listener: ResolverListener,
    options: ChannelOptions,
  ) {
    this.serviceName = RibbonResolver.getDefaultAuthority(target);
    this.hub = hubOf(`${RIBBON}:///${this.serviceName}`, options, options);
    const { config, loadBalancingConfig } = this.hub;
    // Under the interceptors grpc-js gets no method config: it would retry as well.
    const methods = HUB_OPTION in options ? { methodConfig: [] } : plainChannelConfig(config);
    this.serviceConfig = { ...methods, loadBalancingConfig } as ServiceConfig;
  }

  static getDefaultAuthority(target: GrpcUri): string {
    return target.path.replace(/^\/+/, '');
  }

  updateResolution(): void {
    if (this.running) this.running.feed.refresh();
    else this.follow();
  }

  /** Also called when the channel idles. `updateResolution` then starts it again. */
  destroy(): void {
    this.running?.feed.close();
    this.running = this.hub.reconfigureResolver = this.hub.refreshServers = undefined;
    this.hasListed = false;
  }

  private follow(): void {
    const { hub, serviceName } = this;
    const { listOfServers, discovery, serverListRefreshInterval } = hub.config.balancer;
    const settings = { listOfServers, discovery, serverListRefreshInterval };
    if (isDeepStrictEqual(settings, this.running?.settings)) return;
    this.running?.feed.close();
    const feed = new ServerFeed(
      { serviceName, settings, discover: hub.discover },
      hub.environment,
      {
        servers: (servers) => this.listed(servers),
        failed: (reason) => this.failed(reason),
      },
    );
    this.running = { feed, settings };
    hub.reconfigureResolver = () => this.follow();
    hub.refreshServers = () => feed.refresh();
  }

  private listed(servers: readonly Server[]): void {
    this.hasListed ||= servers.length > 0;
    const endpoints = servers.map(({ sockets }) => ({ addresses: [...sockets] }));
    const attributes = { [HUB_OPTION]: this.hub, [SERVERS_OPTION]: servers };
    this.listener(
      statusOrFromValue(endpoints),
      attributes,
      statusOrFromValue(this.serviceConfig),
      '',
    );
  }

  private failed(details: string): void {
    if (this.hasListed) return;
    const error = statusOrFromError<never>({ code: status.UNAVAILABLE, details });
    this.listener(error, { [HUB_OPTION]: this.hub }, statusOrFromValue(this.serviceConfig), '');
  }
}
