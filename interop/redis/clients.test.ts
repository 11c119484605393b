/** Channels on a manual clock: it never runs out of patience, and only Redis's clock moves. */
import assert from 'node:assert/strict';
import { status } from '@grpc/grpc-js';
import { afterTest } from '../../test/support/cleanup';
import { configOf, connect } from '../../test/support/client';
import { failure, metadataOf, unary } from '../../test/support/echo';
import { startServers } from '../../test/support/servers';
import { until } from '../../test/support/until';
import { LIBRARIES, startCluster, startValkey } from './valkey';

const DAY = 86_400_000;
const per = { metadata: 'user' };
// Windows so long that no test meets the end of one.
const LIMITS = [
  { type: 'tokenBucket', rate: 0.01, burst: 5 },
  { type: 'fixedWindow', limit: 5, window: 9000 * DAY },
  { type: 'slidingWindow', limit: 5, window: DAY },
];

for (const [library, connectTo] of Object.entries(LIBRARIES)) {
  async function channel(
    port: number,
    limit: object,
    { cluster = false, target = 'ribbon:///a' } = {},
  ) {
    const { redis, close } = await connectTo(port, cluster);
    afterTest(close);
    const { addresses } = await startServers(1);
    const config = configOf({ listOfServers: addresses }, { limits: [{ ...limit, shared: true }] });
    const made = await connect(config, { redis, target });
    const read = (user = '') => unary(made.client, 'Read', {}, metadataOf({ user }));
    async function passing(count: number, user?: string): Promise<number> {
      const calls = await Promise.allSettled(Array.from({ length: count }, () => read(user)));
      return calls.filter((call) => call.status === 'fulfilled').length;
    }
    return { ...made, read, passing, limit: () => made.channel.snapshot().limits[0] };
  }

  describe(`a limit shared through ${library}`, () => {
    for (const limit of LIMITS) {
      it(`holds as one ${limit.type} for the channels to a target, in a key that expires`, async () => {
        const { port, admin } = await startValkey();
        const [one, two] = [await channel(port, limit), await channel(port, limit)];
        assert.deepEqual(
          [await one.passing(3), await two.passing(4), await one.passing(2)],
          [3, 2, 0],
        );
        const error = await failure(two.read());
        assert.equal(error.code, status.RESOURCE_EXHAUSTED);
        assert.ok(Number(error.metadata.get('grpc-retry-pushback-ms')[0]) > 50_000);

        const [key, ...others] = await admin.keys('*');
        assert.match(key, /^grpc-ribbon:v1:/);
        assert.deepEqual([others, one.warnings(), two.warnings()], [[], [], []]);
        assert.ok((await admin.pttl(key)) > 0);
        assert.equal(await (await channel(port, limit, { target: 'ribbon:///b' })).passing(9), 5);
      });
    }

    // Processes of different releases share these keys, so the values below must stay as they are.
    it('goes on from a bucket and a window stored in format v1, and writes them back so', async () => {
      const { port, admin } = await startValkey();
      const now = Number((await admin.time())[0]) * 1000;
      const prefix = 'grpc-ribbon:v1:ribbon%3A%2F%2F%2Fa:quota';
      const [bucket, window] = [`${prefix}:bucket`, `${prefix}:window-86400000-10`];
      const earlier = Math.floor(now / (DAY / 10)) - 2;
      await admin.hset(bucket, { tokens: '-1', at: `${now - 300_000}.000` });
      await admin.hset(window, { [earlier]: '2', [earlier - 10]: '5' });

      assert.equal(await (await channel(port, { ...LIMITS[0], name: 'quota' })).passing(5), 2);
      assert.equal(await (await channel(port, { ...LIMITS[2], name: 'quota' })).passing(5), 3);
      const { tokens, at, ...rest } = await admin.hgetall(bucket);
      assert.deepEqual([Math.floor(Number(tokens)), Number(at) >= now, rest], [0, true, {}]);
      const { [earlier]: kept, ...added } = await admin.hgetall(window);
      assert.deepEqual([kept, Object.values(added)], ['2', ['3']]);
    });

    it('queues calls behind those of another channel', async () => {
      const { port } = await startValkey();
      const limit = { type: 'leakyBucket', rate: 0.01, capacity: 2 };
      const [one, two] = [await channel(port, limit), await channel(port, limit)];
      await one.read();
      const calls = two.passing(3);
      await until(() => two.limit().refused === 1 && two.limit().leased === 2);
      assert.ok(two.clock.waits[0] > 50_000 && two.limit().waiting === 2);
      two.clock.advance(200_000 - 1);
      await until(() => two.limit().admitted > 0);
      two.clock.advance(1);
      assert.equal(await calls, 2);
    });

    it('counts per key in a cluster, on every node, and stores no value of the key', async () => {
      const nodes = await startCluster();
      const users = Array.from({ length: 20 }, (_, index) => `{secret}-${index}`);
      for (const shape of LIMITS) {
        const limit = { ...shape, per, name: '{tag}' };
        const join = () => channel(nodes[0].port, limit, { cluster: true });
        const [one, two] = [await join(), await join()];
        for (const user of users) {
          assert.deepEqual([await one.passing(3, user), await two.passing(4, user)], [3, 2]);
        }
        assert.deepEqual([...one.warnings(), ...two.warnings()], []);
      }
      const keys = await Promise.all(nodes.map(({ admin }) => admin.keys('*')));
      assert.ok(keys.every((onNode) => onNode.length > 0));
      assert.equal(keys.flat().length, users.length * LIMITS.length);
      assert.doesNotMatch(keys.join(), /secret|[{}]/);
    });

    it('counts locally while Redis hangs, and returns to it', async () => {
      const { port, program } = await startValkey();
      const { passing, clock, limit, warnings } = await channel(port, LIMITS[0]);
      assert.equal(await passing(1), 1);
      program.process.kill('SIGSTOP');
      const calls = passing(9);
      await until(() => clock.waits[0] <= 50);
      clock.advance(50);
      assert.deepEqual([await calls, limit().shared], [4, false]);
      program.process.kill('SIGCONT');
      await until(() => (clock.advance(1), limit().shared));
      assert.equal(warnings().length, 1);
    });
  });
}
