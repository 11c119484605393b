import assert from 'node:assert/strict';
import { Child } from '../../bench/support/child';
import { afterTest } from '../../test/support/cleanup';
import { configOf } from '../../test/support/client';
import { startServers } from '../../test/support/servers';
import { until } from '../../test/support/until';
import { startValkey } from './valkey';

const RATE = 200;
const SECONDS = 6;
const total = (reports: any[], key: string) => reports.reduce((sum, each) => sum + each[key], 0);

async function fourProcesses(limit: object) {
  const valkey = await startValkey();
  const { addresses } = await startServers(1);
  const limits = [{ ...limit, shared: true }];
  const config = JSON.stringify(configOf({ listOfServers: addresses }, { limits }));
  const workers = ['ioredis', 'node-redis', 'ioredis', 'node-redis'].map(
    (library) => new Child(require.resolve('./worker'), [library, String(valkey.port), config]),
  );
  for (const worker of workers) afterTest(() => worker.kill());
  const ask = (message = {}) => Promise.all(workers.map((worker) => worker.ask(message)));
  await ask();

  /** The first second is left out: it holds a bucket's initial burst. */
  function offer(seconds: number) {
    const from = Math.ceil(Date.now() / 1000) * 1000 + 1500;
    return ask({ from, until: from + seconds * 1000 });
  }

  /** A machine busy enough to hold a reply up for 50 ms makes an outage, which spoils the round. */
  async function assertShared(): Promise<void> {
    for (let round = 0; round < 5; round++) {
      await until(async () => (await ask()).every(({ shared }) => shared));
      const warnings = total(await ask(), 'warnings');
      const reports = await offer(SECONDS);
      if (total(reports, 'warnings') > warnings) continue;
      const share = total(reports, 'admitted') / (RATE * SECONDS);
      assert.ok(Math.abs(share - 1) <= 0.05, `admitted ${share} of the limit`);
      for (const { calls, trips } of reports) assert.ok(trips <= calls / 20, `${trips}/${calls}`);
      return;
    }
    assert.fail('Redis was slow in every round');
  }
  return { valkey, ask, offer, assertShared };
}

describe('four processes under one shared limit', () => {
  for (const limit of [
    { type: 'fixedWindow', limit: RATE },
    { type: 'slidingWindow', limit: RATE },
    { type: 'leakyBucket', rate: RATE, capacity: 50 },
  ]) {
    it(`admit a ${limit.type}'s limit together, with one round trip per 20 calls`, async () => {
      await (await fourProcesses(limit)).assertShared();
    });
  }

  it("admit a tokenBucket's rate together, before and after a restart of Redis", async () => {
    const { valkey, ask, offer, assertShared } = await fourProcesses({
      type: 'tokenBucket',
      rate: RATE,
    });
    await assertShared();
    const before = await ask();

    await valkey.program.stop();
    for (const [index, report] of (await offer(2)).entries()) {
      assert.deepEqual([report.shared, report.warnings], [false, before[index].warnings + 1]);
      // Each has the whole limit to itself: the rate, and at most one burst.
      assert.ok(report.admitted > RATE && report.admitted <= 3 * RATE, String(report.admitted));
    }

    await startValkey(valkey.port);
    await assertShared();
  });
});
