import dns from 'node:dns/promises';
import os from 'node:os';
import { setImmediate } from 'node:timers/promises';
import * as v from 'valibot';
import { ServerFeed } from '../../src/resolver/server-feed';
import { discoverySchema, listOfServersSchema } from '../../src/resolver/settings';
import type { Server } from '../../src/support/server';
import { afterTest } from '../support/cleanup';
import { ManualClock } from '../support/manual-clock';
import { until } from '../support/until';

export const INTERVAL = 30_000;

/** A manual clock that can say when the next timer is due. */
class FeedClock extends ManualClock {
  private readonly due = new Set<{ at: number }>();

  override after(delayMs: number, callback: () => void) {
    const entry = { at: this.now() + Math.max(0, delayMs) };
    this.due.add(entry);
    const timer = super.after(delayMs, () => (this.due.delete(entry), callback()));
    const cancel = timer.cancel.bind(timer);
    return Object.assign(timer, { cancel: () => (this.due.delete(entry), cancel()) });
  }

  get next(): number {
    return Math.min(...[...this.due].map(({ at }) => at - this.now()));
  }
}

export function createEnvironment() {
  const warnings: string[] = [];
  const emit = (event: any) => void warnings.push(event.message);
  return { clock: new FeedClock(), random: () => 0.5, emit, warnings };
}

/** A feed on a manual clock, with all that it reports. It is closed when the test ends. */
export function startFeed(source: any, environment = createEnvironment()) {
  const { listOfServers, discovery, discover, serviceName = 'stock', interval = INTERVAL } = source;
  const settings = {
    listOfServers: listOfServers && v.parse(listOfServersSchema, listOfServers),
    discovery: discovery && v.parse(discoverySchema, discovery),
    serverListRefreshInterval: interval,
  };
  const lists: (readonly Server[])[] = [];
  const failures: string[] = [];
  const feed = new ServerFeed({ serviceName, settings, discover }, environment, {
    servers: (list) => void lists.push(list),
    failed: (reason) => void failures.push(reason),
  });
  afterTest(() => feed.close());
  const { clock, warnings } = environment;
  const addresses = () => lists.at(-1)?.map((server) => server.address);
  /** Waits for `condition`, skipping pauses and back-offs but never running out a timeout. */
  const reach = (condition: () => unknown) =>
    until(() => {
      if (condition()) return true;
      if (clock.next <= 1000) clock.advance(clock.next);
      return false;
    });
  return {
    feed,
    clock,
    lists,
    failures,
    warnings,
    addresses,
    reach,
    shows: (...expected: string[]) =>
      reach(() => addresses()?.toSorted().join() === expected.toSorted().join()),
    firstFailure: () => until(() => failures.length > 0).then(() => failures[0]),
    /** Moves the clock between two runs of everything that needs no I/O. */
    async advance(milliseconds: number) {
      await setImmediate();
      clock.advance(milliseconds);
      await setImmediate();
    },
  };
}

/** Replaces a method until the test ends. */
export function replace(object: any, method: string, replacement: unknown): void {
  const original = object[method];
  object[method] = replacement;
  afterTest(() => (object[method] = original));
}

/** Stands in for the system's resolver, so that no query leaves the machine. Returns the log. */
export function fakeHosts(
  hosts: Record<string, string[] | Promise<string[]> | undefined>,
  ownAddresses = ['10.9.9.9', 'fd00::9'],
) {
  replace(os, 'networkInterfaces', () => ({
    lo: [{ address: '127.0.0.1', internal: true }],
    eth0: ownAddresses.map((address) => ({ address, internal: false })),
  }));
  const asked: string[] = [];
  replace(dns, 'lookup', async (name: string) => {
    asked.push(name);
    const ips = await hosts[name];
    if (!ips) throw new Error(`getaddrinfo ENOTFOUND ${name}`);
    return ips.map((address) => ({ address }));
  });
  return asked;
}
