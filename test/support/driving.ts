import { afterTest } from './cleanup';
import { configOf, connect } from './client';
import { unary } from './echo';
import type { ManualClock } from './manual-clock';
import { Proxy } from './proxy';
import { startServers } from './servers';
import { until } from './until';

/** Makes `count` calls one after another, and returns who answered each: `BCABCA`. */
export async function answers(client: any, count: number, method = 'Read'): Promise<string> {
  let servers = '';
  for (let made = 0; made < count; made++) {
    servers += await unary(client, method).then(
      (reply) => reply.server,
      () => '!',
    );
  }
  return servers;
}

export function tally(servers: string): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const name of servers.split('').sort()) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}

/** Waits until a timer of at most `limit` ms is set, runs it, and returns how long it was. */
export async function runNextWait(clock: ManualClock, limit = 1500): Promise<number> {
  await until(() => clock.waits[0] <= limit);
  const [wait] = clock.waits;
  clock.advance(wait);
  return wait;
}

export async function startProxy(upstreamPort?: number): Promise<Proxy> {
  const proxy = await new Proxy(upstreamPort).start();
  afterTest(() => proxy.stop());
  return proxy;
}

/** A rule that takes the first candidate, so that a test knows where each attempt goes. */
export const inOrder = {
  rules: { First: () => ({ choose: (candidates: readonly any[]) => candidates[0] }) },
};

/** Servers, and a connected client that tries them in order. `rest` joins the service config. */
export async function inOrderFleet(count: number, policy = {}, rest = {}, balancer = {}) {
  const fleet = await startServers(count);
  const settings = { rule: 'First', listOfServers: fleet.addresses, ...balancer };
  return { ...fleet, ...(await connect(configOf(settings, policy, rest), inOrder)) };
}
