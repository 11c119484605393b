import assert from 'node:assert/strict';
import { status } from '@grpc/grpc-js';
import { scenariosOf, STANDARD } from '../../bench/faults/scenarios';
import { simulate, Simulation } from '../../bench/faults/simulation';
import { mean, quantile } from '../../bench/support/report';
import { configOf, connect } from '../support/client';
import { answers, tally } from '../support/driving';
import { unary } from '../support/echo';
import { seededRandom } from '../support/random';
import { hang, startServers } from '../support/servers';
import { collect } from '../support/streams';
import { until } from '../support/until';

const roomy = (count) => Array(count).fill(64);

function assertShares(counts: number[], weights = counts.map(() => 1)) {
  const unit = mean(counts) / mean(weights);
  assert.ok(
    counts.every((count, id) => Math.abs(count / weights[id] / unit - 1) <= 0.1),
    counts.join(' '),
  );
}

describe('AdaptiveRule, simulated', () => {
  const shapes = [
    {},
    { instances: 4, workers: 12, serviceTime: 8, rate: 2000 },
    { instances: 24, serviceTime: 50 },
  ];
  for (const [index, change] of shapes.entries()) {
    const shape = { ...STANDARD, ...change, seed: index + 11 };
    for (const name of ['mixed-size', 'one-slow', 'one-3x-slow', 'hang', 'fail-fast', 'flaky']) {
      it(`stays near the floor under ${name} on ${shape.instances} instances`, () => {
        const scenarios = scenariosOf(shape);
        const [healthy, faulty] = [scenarios.healthy, scenarios[name]].map((one) =>
          simulate(one, shape),
        );
        const ratio = quantile(faulty.latencies, 0.99) / quantile(healthy.latencies, 0.99);
        assert.ok(ratio <= 1.2, `p99 is ${ratio} times the floor`);
        assert.ok(faulty.succeeded / faulty.latencies.length >= 0.998);
      });
    }
  }

  it('keeps most calls out of a pause', () => {
    const caught = [1, 2, 3, 4, 5, 6, 7, 8].map((seed) => {
      const shape = { ...STANDARD, seed };
      const { latencies } = simulate(scenariosOf(shape).pauses, shape);
      return latencies.filter((latency) => latency > 150).length / latencies.length;
    });
    assert.ok(mean(caught) < 0.01, caught.join(' '));
  });

  for (const [workers, rate] of [
    [[10, 10, 5], 745],
    [[10, 10, 5], 1150],
    [[8, 8], 760],
  ] as [number[], number][]) {
    it(`leaves no capacity idle on ${workers} workers at ${rate} calls/s`, () => {
      const [ours, leastConnections] = ['AdaptiveRule', 'LeastConnectionsRule'].map((rule) =>
        mean(simulate({ workers, rate, faults: [] }, STANDARD, { rule }).latencies),
      );
      assert.ok(ours < 1.1 * leastConnections, `${ours} ms against ${leastConnections} ms`);
    });
  }

  for (const instances of [3, 8, 40]) {
    for (const callers of [1, 5, 32]) {
      it(`is even over ${instances} healthy instances with ${callers} callers`, () => {
        assertShares(
          new Simulation(roomy(instances), STANDARD).loop(callers, (8000 * instances) / callers),
        );
      });
    }
  }

  for (const callers of [4, 5, 7]) {
    it(`is even with ${callers} callers in step, on a constant service time`, () => {
      assertShares(new Simulation(roomy(3), { ...STANDARD, sigma: 0 }).loop(callers, 20_000));
    });
  }

  for (const callers of [1, 2, 6, 60]) {
    it(`follows weights with ${callers} callers`, () => {
      const weights = [3, 2, 1];
      assertShares(
        new Simulation(roomy(3), STANDARD, { weights }).loop(callers, 60_000 / callers),
        weights,
      );
    });
  }

  for (const fault of [{ slowdown: 10 }, { hang: true }, { failing: 1 }, { failing: 0.4 }]) {
    for (const rate of [40, 800]) {
      it(`gives an instance its share within 15 s of ${JSON.stringify(fault)} ending, at ${rate} calls/s`, () => {
        const world = new Simulation(roomy(4), STANDARD);
        world.offer(rate, 2000);
        world.servers[0].setFault(fault);
        const during = world.arrivalsDuring(() => world.offer(rate, 8000));
        assert.ok(during[0] < during[1] / 3, during.join(' '));
        world.servers[0].setFault({});
        world.offer(rate, 15_000);
        assertShares(world.arrivalsDuring(() => world.offer(rate, 5000)));
      });
    }
  }

  it('is even under a mix of quick and slow methods, and still finds a slow instance', () => {
    const random = seededRandom();
    const mix = (): [string, number] => (random() < 0.03 ? ['Report', 1000] : ['Get', 2]);
    const world = new Simulation(roomy(5), { ...STANDARD, deadline: 60_000 });
    assertShares(world.loop(8, 40_000, mix));
    world.servers[0].setFault({ slowdown: 10 });
    const [slow, ...others] = world.loop(8, 40_000, mix);
    assert.ok(slow < mean(others) / 10, `${slow} against ${mean(others)}`);
  });

  it('probes a slow instance with under 1% of the calls of a quiet client', () => {
    const world = new Simulation(roomy(4), STANDARD);
    world.offer(15, 5000);
    world.servers[0].setFault({ slowdown: 10 });
    world.offer(15, 30_000);
    const [slow] = world.arrivalsDuring(() => world.offer(15, 120_000));
    assert.ok(slow < 18, `${slow} of about 1,800`);
    world.servers[0].setFault({});
    world.offer(15, 15_000);
    assertShares(world.arrivalsDuring(() => world.offer(15, 10_000)));
  });

  it('spreads each method of a repeating sequence', () => {
    const world = new Simulation(roomy(4), STANDARD);
    const writes = [0, 0, 0, 0];
    for (let turn = 0; turn < 2000; turn++) {
      for (const method of ['Read', 'Write']) {
        const arrivals = world.arrivalsDuring(() => world.call(() => {}, method));
        if (method === 'Write') writes[arrivals.indexOf(1)]++;
        world.clock.advance(500);
      }
    }
    assertShares(writes);
  });

  it('stays even when the whole fleet slows down', () => {
    const world = new Simulation(roomy(8), STANDARD);
    world.offer(800, 2000);
    for (const server of world.servers) server.setFault({ slowdown: 5 });
    assertShares(world.arrivalsDuring(() => world.offer(800, 5000)));
  });

  it('returns to an instance that answers again but never ends the calls that it lost', () => {
    const world = new Simulation(roomy(3), { ...STANDARD, deadline: 1e9 });
    world.offer(100, 2000);
    world.servers[0].setFault({ hang: true });
    world.offer(100, 2000);
    world.servers[0].setFault({});
    world.offer(100, 10_000);
    assertShares(world.arrivalsDuring(() => world.offer(100, 5000)));
  });

  it('does not herd 200 clients onto one instance', () => {
    const shape = { ...STANDARD, instances: 20, rate: 2000 };
    const deepest = (rule) =>
      simulate(scenariosOf(shape).healthy, shape, { rule, clients: 200 }).deepestQueue;
    assert.ok(deepest('AdaptiveRule') <= deepest('RandomRule') * 1.25);
    const burst = new Simulation(roomy(20), shape, { clients: 200 });
    for (let client = 0; client < 200; client++) burst.call(() => {}, 'Get', 20, client);
    assert.ok(burst.deepestQueue <= 20, `${burst.deepestQueue} first calls met`);
  });
});

describe('AdaptiveRule, with real servers', () => {
  it('is not turned away from an instance by its long streams', async () => {
    const { addresses, behave, arrivals } = await startServers(3);
    const { client, clock } = await connect(configOf({ listOfServers: addresses }));
    await answers(client, 30);
    behave((arrival) => arrival.method === 'Read' && arrival.echo());
    for (const _ of [1, 2]) collect(client.Watch({}));
    await until(() => arrivals.length === 32);
    clock.advance(60_000);
    assertShares(Object.values(tally(await answers(client, 90))));
    collect(client.Watch({}));
    await until(() => arrivals.length === 123);
    const holders = arrivals
      .filter(({ method }) => method === 'Watch')
      .map(({ server }) => server.name);
    assert.deepEqual(holders.sort(), ['A', 'B', 'C']);
  });

  it('is not drawn to an instance that answers with an error at once', async () => {
    const { addresses, behave, servers, arrivals } = await startServers(3);
    const { client, activeCalls } = await connect(configOf({ listOfServers: addresses }));
    behave(hang);
    servers[0].behaviour = ({ fail }) => fail(status.INTERNAL);
    for (let made = 1; made <= 90; made++) {
      unary(client, 'Write').catch(() => {});
      await until(() => arrivals.length === made && activeCalls()[0] === 0);
    }
    assert.ok(servers[0].arrivals.length <= 45, `${servers[0].arrivals.length} of 90`);
  });
});
