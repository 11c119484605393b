import assert from 'node:assert/strict';
import { status } from '@grpc/grpc-js';
import type { RuleFactory } from '../../src/rules/rule';
import { configOf, connect, createClient } from '../support/client';
import { answers } from '../support/driving';
import { failure, metadataOf, unary } from '../support/echo';
import { healthService } from '../support/health';
import { startServers, unavailable } from '../support/servers';
import { until } from '../support/until';
import { EVERY_RULE } from './simulated-fleet';

async function read(client: any, times: number): Promise<void> {
  for (let call = 0; call < times; call++) await unary(client, 'Read');
}

describe('rules through real servers', () => {
  for (const rule of EVERY_RULE) {
    it(`${rule.name} serves every read past a dead, a failing and a drained instance`, async () => {
      const { servers, addresses, route } = await startServers(4);
      servers[0].kill();
      servers[1].behaviour = unavailable;
      const listOfServers = addresses.map((address, index) => ({
        address,
        weight: index === 2 ? 0 : 1,
      }));
      const { client, states } = createClient(configOf({ rule, listOfServers }));
      await until(() => /^down,ready,\w+,ready$/.test(states().join()));
      await read(client, 12);
      assert.match(route(), /^(B?D){12}$/);
    });
  }

  for (const rule of EVERY_RULE) {
    it(`${rule.name} leaves its zone while that is not serving, and comes back`, async () => {
      const health = healthService();
      const { addresses } = await startServers(4, health);
      const listOfServers = addresses.map((address, index) => ({ address, zone: 'bbaa'[index] }));
      const { client, states } = await connect(
        configOf(
          { rule, listOfServers, zone: 'A' },
          {},
          { healthCheckConfig: { serviceName: '' } },
        ),
      );
      for (const [serving, state, expected] of [
        ['SERVING', 'ready', /^[CD]+$/],
        ['NOT_SERVING', 'unhealthy', /^[AB]+$/],
        ['SERVING', 'ready', /^[CD]+$/],
      ] as const) {
        for (const name of 'CD') health.set(name, serving);
        await until(() => states()[2] === state && states()[3] === state);
        assert.match(await answers(client, 6), expected);
      }
    });
  }

  it('WeightedRoundRobinRule follows the weights in list order', async () => {
    const { addresses, route } = await startServers(3);
    const listOfServers = addresses.map((address, index) => ({ address, weight: 3 - index }));
    const { client } = await connect(configOf({ rule: 'WeightedRoundRobinRule', listOfServers }));
    await read(client, 12);
    assert.equal(route(), 'ABACBAABACBA');
  });

  describe('RetryRule with every instance down', () => {
    async function waitingCall() {
      const { servers, addresses } = await startServers(1);
      servers[0].kill();
      const rule = { name: 'RetryRule', maxRetryMillis: 800 };
      const { client, clock } = await connect(configOf({ rule, listOfServers: addresses }));
      const call = unary(client, 'Write');
      await until(() => clock.waits.length > 0);
      return { call, clock, server: servers[0] };
    }

    it('waits for one to come back', async () => {
      const { call, clock, server } = await waitingCall();
      clock.advance(799);
      await server.start();
      assert.equal((await call).server, 'A');
    });

    it('gives up after maxRetryMillis', async () => {
      const { call, clock } = await waitingCall();
      clock.advance(800);
      assert.equal((await failure(call)).code, status.UNAVAILABLE);
    });
  });
});

describe("a user's rule", () => {
  const Nth: RuleFactory = (options) => ({
    choose: (candidates) => candidates.at(options.index as number)!,
  });

  it('gets its options, and is named in the snapshot', async () => {
    const { addresses, route } = await startServers(3);
    const config = configOf({ rule: { name: 'Nth', index: 1 }, listOfServers: addresses });
    const { client, channel } = await connect(config, { rules: { Nth } });
    await read(client, 3);
    assert.deepEqual([route(), channel.snapshot().rule], ['BBB', 'Nth']);
  });

  it('is not offered an instance that the call has tried, also as a subRule', async () => {
    const { servers, addresses, route } = await startServers(3);
    servers[2].behaviour = unavailable;
    const rule = { name: 'RetryRule', subRule: { name: 'Nth', index: -1 } };
    const config = configOf({ rule, listOfServers: addresses });
    await read((await connect(config, { rules: { Nth } })).client, 4);
    assert.equal(route(), 'CBCBCBB');
  });

  it('reads metadata and its declared field, and is told of the list', async () => {
    const { addresses, route } = await startServers(3);
    const lists: string[][] = [];
    const Shard: RuleFactory = () => ({
      key: { field: 'user.id' },
      update: (instances) => void lists.push(instances.map(({ address }) => address)),
      choose: (candidates, call) =>
        candidates[Number(call.key({ metadata: 'x-shard' }) ?? call.key({ field: 'user.id' }))],
    });
    const config = configOf({ rule: 'Shard', listOfServers: addresses });
    const { client } = await connect(config, { rules: { Shard } });
    await unary(client, 'Read', { user: { id: '2' } });
    await unary(client, 'Read', { user: { id: '2' } }, metadataOf({ 'x-shard': '1' }));
    assert.deepEqual([route(), lists], ['CB', [addresses]]);
  });

  it('may sort the arrays that it is given', async () => {
    const { addresses, route } = await startServers(3);
    const lastFirst = (instances: any) => instances.sort((a, b) => b.position - a.position)[0];
    const rules = { Last: () => ({ choose: lastFirst, update: lastFirst }) };
    const config = configOf({ rule: 'Last', listOfServers: addresses });
    const { client, channel, warnings } = await connect(config, { rules });
    await read(client, 3);
    const listed = channel.snapshot().instances.map(({ address }) => address);
    assert.deepEqual([route(), listed, warnings()], ['CCC', addresses, []]);
  });

  it('is refused when the client is built if it cannot choose', () => {
    const config = configOf({ rule: 'Empty', listOfServers: ['127.0.0.1:1'] });
    for (const made of [undefined, {}, () => {}]) {
      assert.throws(
        () => createClient(config, { rules: { Empty: () => made as any } }),
        /ConfigError: options\.rules\.Empty: .* choose/,
      );
    }
  });

  const faults: Record<string, (candidates: any) => any> = {
    throws: () => assert.fail('out of order'),
    'returns nothing': () => undefined,
    'returns a copy of a candidate': ([first]) => ({ ...first, state: first.state }),
    'empties its candidates': (candidates) => candidates.pop(),
  };
  for (const [fault, choose] of Object.entries(faults)) {
    it(`costs one warning and no call when it ${fault}`, async () => {
      const { addresses, arrivals } = await startServers(2);
      const config = configOf({ rule: 'Faulty', listOfServers: addresses });
      const { client, warnings } = await connect(config, { rules: { Faulty: () => ({ choose }) } });
      await read(client, 3);
      assert.equal(arrivals.length, 3);
      assert.match(warnings().join('\n'), /^Faulty (threw|returned).*$/);
    });
  }
});
