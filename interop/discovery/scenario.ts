import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { systemClock } from '../../src/support/clock';
import { afterTest } from '../../test/support/cleanup';
import { configOf, connect } from '../../test/support/client';
import { unary } from '../../test/support/echo';
import type { TestServer } from '../../test/support/servers';
import { until } from '../../test/support/until';

export interface Registry {
  /** Makes it list exactly these servers. */
  list(servers: TestServer[]): Promise<void>;
  stop(): Promise<void>;
  /** Starts it again, listing what it listed before. */
  start(): Promise<void>;
}

export interface Scenario {
  registry: Registry;
  /** Four of them. */
  servers: TestServer[];
  balancer: object;
  target?: string;
  /** Leaves out the check that there is one warning, and only for the outage. */
  ignoreWarnings?: boolean;
  /** The promised time from a listing to the new instance's first call, in milliseconds. */
  firstCallWithin: number;
}

/** Scales up, scales down and restarts the registry, under writes that are never retried. */
export async function followUnderLoad(scenario: Scenario): Promise<void> {
  const { registry, balancer, target, ignoreWarnings, firstCallWithin } = scenario;
  const [a, b, c, d] = scenario.servers;
  await registry.list([a, b]);
  const setUp = { target, clock: systemClock };
  const { client, channel, warnings } = await connect(configOf(balancer), setUp);

  const errors: string[] = [];
  let calls = 0;
  let isRunning = true;
  afterTest(() => (isRunning = false));
  const callers = Array.from({ length: 4 }, async () => {
    for (; isRunning; calls++) {
      await unary(client, 'Write').catch((error) => errors.push(error.message));
      await setTimeout(5);
    }
  });
  async function moreCalls(): Promise<void> {
    const goal = calls + 100;
    await until(() => calls >= goal);
  }
  async function scaleUp(...servers: TestServer[]): Promise<number> {
    await registry.list(servers);
    const listedAt = performance.now();
    await until(() => servers.at(-1)!.arrivals.length > 0);
    return Math.round(performance.now() - listedAt);
  }

  await moreCalls();
  const delay = await scaleUp(a, b, c);
  assert.ok(delay <= firstCallWithin, `The first call came after ${delay} ms`);

  await registry.list([b, c]);
  await until(() => channel.snapshot().instances.length === 2);
  await moreCalls();
  const callsToRemoved = a.arrivals.length;
  if (!ignoreWarnings) assert.deepEqual(warnings(), []);

  await registry.stop();
  if (!ignoreWarnings) await until(() => warnings().length > 0);
  const stoppedAt = performance.now();
  await until(() => performance.now() - stoppedAt > 1000);
  if (!ignoreWarnings) assert.equal(warnings().length, 1, warnings().join('\n'));
  await registry.start();
  const delayAfterRestart = await scaleUp(b, c, d);
  await moreCalls();

  isRunning = false;
  await Promise.all(callers);
  assert.deepEqual(errors, []);
  assert.equal(a.arrivals.length, callsToRemoved);
  console.log(
    `      ${calls} calls; first call in ${delay} ms, after the restart in ${delayAfterRestart} ms`,
  );
}
