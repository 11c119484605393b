/** One channel's supply of servers: a source, its answers checked, and their names resolved. */
import { isDeepStrictEqual } from 'node:util';
import type { Environment } from '../support/environment';
import type { Server } from '../support/server';
import { Follower } from './follower';
import { HostNames } from './host-names';
import { readServerList, summarize } from './server-list';
import type { SourceSettings } from './settings';
import type { Discover, Source } from './source';
import { createSource } from './sources';
import { systemLookup } from './system-lookup';

interface FeedRequest {
  serviceName: string;
  settings: SourceSettings;
  /** Given exactly when the settings name no source; the channel refuses anything else. */
  discover?: Discover;
}

/** Never called synchronously, nor after `close()`. */
interface FeedListener {
  /** The list changed. It may be empty. */
  servers(list: readonly Server[]): void;
  failed(reason: string): void;
}

export class ServerFeed {
  private readonly follower: Follower<unknown>;
  private readonly hostNames: HostNames;
  private readonly label: string;
  /** Each client gets a registry's list in another order, and IpHashRule goes by the order. */
  private readonly sorts: boolean;
  private listed: readonly Server[] = [];
  private published: readonly Server[] | undefined;
  private problems: ReadonlySet<string> = new Set();

  constructor(
    request: FeedRequest,
    private readonly environment: Environment,
    private readonly listener: FeedListener,
  ) {
    const { serviceName, settings } = request;
    const [kind, { discover, lookup = systemLookup() }] = chooseSource(request, environment);
    const interval = settings.serverListRefreshInterval;
    this.label = `${kind} for ${serviceName}`;
    this.sorts = settings.discovery !== undefined && settings.discovery.type !== 'file';
    this.hostNames = new HostNames(lookup, interval, environment, {
      servers: (list) => this.publish(list),
      failed: (reason) => this.fail(reason),
      warn: (reason) => this.warn(reason),
    });
    this.follower = new Follower<unknown>(
      {
        ask: (signal) => discover(serviceName, { signal }),
        answered: (answer) => this.accept(answer),
        failed: (reason, startsOutage) => {
          if (startsOutage) this.warn(reason);
          this.fail(reason);
        },
      },
      settings.listOfServers ? Infinity : interval,
      environment,
    );
  }

  /** A connection failed: polled sources and host names are asked again soon. */
  refresh(): void {
    this.follower.hurry();
    this.hostNames.hurry();
  }

  close(): void {
    this.follower.close();
    this.hostNames.close();
  }

  private accept(answer: unknown): void {
    const { servers, problems } = readServerList(answer, this.listed);
    this.listed = servers;
    const added = [...problems].filter((problem) => !this.problems.has(problem));
    this.problems = problems;
    if (added.length > 0) this.warn(`left out part of the list: ${summarize(added)}`);
    this.hostNames.update(servers);
  }

  private publish(list: readonly Server[]): void {
    if (this.published && areSameServers(this.published, list)) return;
    this.published = list;
    this.listener.servers(
      this.sorts ? list.toSorted((a, b) => (a.address < b.address ? -1 : 1)) : list,
    );
  }

  private fail(reason: string): void {
    // The listener may now be showing this failure, so even an unchanged empty list is news.
    if (this.published?.length === 0) this.published = undefined;
    this.listener.failed(`${this.label}: ${reason}`);
  }

  private warn(reason: string): void {
    this.environment.emit({ type: 'warning', message: `${this.label}: ${reason}` });
  }
}

function chooseSource(
  { settings, discover }: FeedRequest,
  { clock }: Environment,
): [string, Source] {
  const { listOfServers, discovery, serverListRefreshInterval: interval } = settings;
  if (listOfServers) return ['listOfServers', { discover: () => listOfServers }];
  if (discovery)
    return [`${discovery.type} discovery`, createSource(discovery, { clock, interval })];
  return ['options.discover', { discover: discover! }];
}

/** Order is no difference: registries and DNS servers shuffle their answers. */
function areSameServers(before: readonly Server[], after: readonly Server[]): boolean {
  if (before.length !== after.length) return false;
  const byAddress = new Map(before.map((server) => [server.address, server]));
  return after.every((server) => isDeepStrictEqual(server, byAddress.get(server.address)));
}
