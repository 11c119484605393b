/** Turns the host names in a list into IP addresses, and keeps each name fresh by itself. */
import { isIP } from 'node:net';
import { isDeepStrictEqual } from 'node:util';
import type { Timer } from '../support/clock';
import type { Environment } from '../support/environment';
import type { Server } from '../support/server';
import { joinHostPort } from './address';
import { Follower } from './follower';
import { splitFamilies } from './ip-families';
import type { Families } from './ip-families';
import { summarize } from './server-list';
import type { Lookup } from './source';

/** How long answers are gathered into one list. It is all that a slow name costs the others. */
const GATHER_MS = 100;

/**
 * What a channel's last feed knew, so that a config update during a DNS outage loses no instance.
 * It expires, since after an idle spell those addresses may be another service's.
 */
const handovers = new WeakMap<Environment, { addresses: Map<string, Families>; until: number }>();

interface HostNamesListener {
  servers(list: readonly Server[]): void;
  /** The list has nothing but names that never resolved. */
  failed(reason: string): void;
  warn(reason: string): void;
}

export class HostNames {
  private listed: readonly Server[] = [];
  private readonly followers = new Map<string, Follower<string[]>>();
  private readonly addresses: Map<string, Families>;
  /** New names whose first lookup has not ended. */
  private readonly awaited = new Set<string>();
  private readonly failures = new Map<string, string>();
  private newOutages: string[] = [];
  private gathering: Timer | undefined;

  constructor(
    private readonly lookup: Lookup,
    private readonly interval: number,
    private readonly environment: Environment,
    private readonly listener: HostNamesListener,
  ) {
    const last = handovers.get(environment);
    this.addresses = new Map(last && environment.clock.now() < last.until ? last.addresses : []);
    handovers.delete(environment);
  }

  update(listed: readonly Server[]): void {
    this.listed = listed;
    const names = new Set(listed.flatMap((server) => namedSocket(server)?.host ?? []));
    for (const name of [...this.followers.keys(), ...this.addresses.keys()]) {
      if (!names.has(name)) this.forget(name);
    }
    const added = [...names].filter((name) => !this.followers.has(name));
    for (const name of added) this.follow(name);
    if (added.length > 0) this.gather();
    else if (!this.gathering || this.awaited.size === 0) this.publish();
  }

  hurry(): void {
    for (const follower of this.followers.values()) follower.hurry();
  }

  close(): void {
    this.gathering?.cancel();
    for (const follower of this.followers.values()) follower.close();
    const { addresses, environment, interval } = this;
    handovers.set(environment, { addresses, until: environment.clock.now() + interval });
  }

  private follow(name: string): void {
    const question = {
      ask: (signal: AbortSignal) => this.lookup(name, signal),
      answered: (found: string[]) => {
        const ips = splitFamilies(found);
        const isNews = this.awaited.has(name) || !isDeepStrictEqual(ips, this.addresses.get(name));
        this.addresses.set(name, ips);
        this.failures.delete(name);
        if (isNews) this.settle(name);
      },
      failed: (cause: string, startsOutage: boolean) => {
        const reason = `cannot resolve ${name} (${cause})`;
        this.failures.set(name, reason);
        if (startsOutage) this.newOutages.push(reason);
        if (startsOutage || this.addresses.size === 0) this.settle(name);
      },
    };
    this.awaited.add(name);
    this.followers.set(name, new Follower(question, this.interval, this.environment));
  }

  private forget(name: string): void {
    this.followers.get(name)?.close();
    for (const table of [this.followers, this.addresses, this.awaited, this.failures]) {
      table.delete(name);
    }
  }

  private settle(name: string): void {
    const wasLastAwaited = this.awaited.delete(name) && this.awaited.size === 0;
    if (wasLastAwaited || this.followers.size === 1) this.publish();
    else this.gather();
  }

  private gather(): void {
    this.gathering ??= this.environment.clock.after(GATHER_MS, () => this.publish()).unref();
  }

  private publish(): void {
    this.gathering?.cancel();
    this.gathering = undefined;
    if (this.newOutages.length > 0) this.listener.warn(summarize(this.newOutages));
    this.newOutages = [];

    const servers = new Map<string, Server>();
    for (const listed of this.listed) {
      for (const server of this.resolve(listed)) {
        if (!servers.has(server.address)) servers.set(server.address, server);
      }
    }
    if (servers.size > 0 || this.listed.length === 0) this.listener.servers([...servers.values()]);
    else if (this.awaited.size === 0) this.listener.failed(summarize([...this.failures.values()]));
  }

  private resolve(server: Server): Server[] {
    const socket = namedSocket(server);
    if (!socket) return [server];
    const { port } = socket;
    const { counted = [], alternates = [] } = this.addresses.get(socket.host) ?? {};
    if (counted.length === 1) {
      const sockets = [...counted, ...alternates].map((host) => ({ host, port }));
      return [{ ...server, sockets: [...sockets, ...server.sockets.slice(1)] }];
    }
    return counted.map((host) => ({
      ...server,
      address: joinHostPort(host, port),
      sockets: [{ host, port }],
    }));
  }
}

function namedSocket({ sockets: [socket] }: Server): { host: string; port: number } | undefined {
  return socket && 'host' in socket && !isIP(socket.host) ? socket : undefined;
}
