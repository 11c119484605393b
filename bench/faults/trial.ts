import { promisify } from 'node:util';
import { setTimeout } from 'node:timers/promises';
import { seededRandom } from '../../test/support/random';
import { Child } from '../support/child';
import type { Contender } from './contenders';
import { exponential } from './model';
import type { Outcome, Scenario, Shape } from './scenarios';

const SERVER_PROCESS = require.resolve('./server-process');

/**
 * Sends Poisson arrivals whether or not earlier calls have ended, and times each from when it was
 * due. The last calls are still in flight when it returns.
 */
async function offer(client: any, rate: number, duration: number, shape: Shape, firstId: number) {
  const random = seededRandom(shape.seed + firstId);
  const calls: Promise<number | undefined>[] = [];
  const began = performance.now();
  for (let due = began; due < began + duration; due += exponential(1000 / rate, random)) {
    while (performance.now() < due) await setTimeout(1);
    const [id, dueAt] = [String(firstId + calls.length), due];
    calls.push(
      new Promise((resolve) => {
        client.Read({ id }, { deadline: Date.now() + shape.deadline }, (error: Error | null) =>
          resolve(error ? undefined : performance.now() - dueAt),
        );
      }),
    );
  }
  return calls;
}

/** The fleet, in two processes: one for the first instance, so that it can be killed alone. */
export class Arena {
  private first = new Child(SERVER_PROCESS);
  private readonly rest = new Child(SERVER_PROCESS);

  async trial(contender: Contender, scenario: Scenario, shape: Shape): Promise<Outcome> {
    const { workers, faults, rate } = scenario;
    const ports = await Promise.all([
      this.first.ask<number[]>({ workers: workers.slice(0, 1), seed: shape.seed * 1000, shape }),
      this.rest.ask<number[]>({ workers: workers.slice(1), seed: shape.seed * 1000 + 1, shape }),
    ]);
    const { client, ...running } = await contender(
      ports.flat().map((port) => `127.0.0.1:${port}`),
      shape,
    );
    await promisify(client.waitForReady.bind(client))(Date.now() + 10_000);
    globalThis.gc?.();
    const warmUp = await offer(client, scenario.warmUpRate ?? rate, shape.warmUp, shape, 1e6);
    const before = await Promise.all([
      this.first.ask({ faults: faults.slice(0, 1) }),
      this.rest.ask({ faults: faults.slice(1) }),
    ]);
    if (scenario.kill) this.first.signal('SIGKILL');
    const results = await Promise.all(await offer(client, rate, shape.duration, shape, 0));
    await Promise.all(warmUp);
    const after = [scenario.kill ? before[0] : await this.first.ask({}), await this.rest.ask({})];
    client.close();
    await running.stop?.();
    if (scenario.kill) this.first = new Child(SERVER_PROCESS);
    return {
      latencies: results.map((latency) => latency ?? shape.deadline),
      succeeded: results.filter((latency) => latency !== undefined).length,
      attempts: after[0] + after[1] - before[0] - before[1],
    };
  }

  async close(): Promise<void> {
    await Promise.all([this.first.kill(), this.rest.kill()]);
  }
}
