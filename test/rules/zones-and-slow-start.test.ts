import assert from 'node:assert/strict';
import { assertShares } from './shares';
import { EVERY_RULE, keyOf, serverOf, SimulatedFleet } from './simulated-fleet';

const sum = (counts: number[]) => counts.reduce((total, count) => total + count, 0);
const STICKY = ['IpHashRule', 'ConsistentHashRule', 'SameInstancePreferenceRule'];

for (const rule of EVERY_RULE) {
  describe(`${rule.name} in zones`, () => {
    function zoned(settings = {}, seed = 1) {
      const servers = 'aaaabbcc'.split('').map((zone, id) => serverOf(id, { zone }));
      const world = new SimulatedFleet({ rule, zone: 'a', ...settings }, servers, seed);
      const localCalls = () => sum(world.run(1000, 8).slice(0, 4));
      return { world, local: world.instances.slice(0, 4), localCalls };
    }

    for (const fault of ['down', 'unhealthy'] as const) {
      it(`stays local, leaves while the zone is ${fault}, and comes back`, () => {
        const { world, local, localCalls } = zoned();
        assert.equal(localCalls(), 1000);
        world.setLinks(local, fault);
        assert.equal(localCalls(), 0);
        world.setLinks(local, 'ready');
        assert.equal(localCalls(), 1000);
      });
    }

    it('spills in proportion once under 70% of the zone is usable', () => {
      const { world, local, localCalls } = zoned();
      world.setLinks(local.slice(0, 1), 'down');
      assert.equal(localCalls(), 1000);
      world.setLinks(local.slice(0, 2), 'down');
      // Many clients, since one that keeps to an instance has no proportion of its own.
      const stayed = sum(
        Array.from({ length: 600 }, (_, seed) => {
          const client = zoned({}, seed);
          client.world.setLinks(client.local.slice(0, 2), 'down');
          return client.world.pick(keyOf(seed))!.zone === 'a' ? 1 : 0;
        }),
      );
      assertShares([stayed, 600 - stayed], [50, 20], 0.05);
      if (rule.name === 'SameInstancePreferenceRule') return;
      const calls = localCalls();
      assertShares([calls, 1000 - calls], [50, 20], 0.05);
    });

    it('leaves a zone only once all of it is at activeConnectionsLimit', () => {
      const { world } = zoned({ activeConnectionsLimit: 2 });
      const leases = Array.from({ length: 17 }, (_, id) => world.begin(world.pick(keyOf(id))!));
      assert.match(leases.map(({ instance }) => instance.zone).join(''), /^a{8}[bc]{8}a$/);
      for (const lease of leases) lease.settle('ok');
      assert.equal(world.pick(keyOf(1))!.zone, 'a');
    });

    it('prefers a primary in another zone to a backup in its own', () => {
      const servers = [serverOf(0, { zone: 'a', priority: 1 }), serverOf(1, { zone: 'b' })];
      assert.deepEqual(new SimulatedFleet({ rule, zone: 'a' }, servers).run(5), [0, 5]);
    });

    it('never leaves under zonePolicy only', () => {
      const { world, local, localCalls } = zoned({ zonePolicy: 'only' });
      world.setLinks(local.slice(1), 'down');
      assert.equal(localCalls(), 1000);
      assert.equal(world.pick(keyOf(1), [local[0]]), local[0]);
      world.setLinks(local, 'down');
      assert.equal(world.pick(keyOf(1)), undefined);
    });

    it('chooses as if it had no zone under zonePolicy ignore', () => {
      const ignoring = zoned({ zonePolicy: 'ignore' }).world;
      assert.deepEqual(ignoring.run(500), zoned({ zone: undefined }).world.run(500));
    });

    it('retries inside the zone first', () => {
      const { world, local } = zoned();
      assert.equal(world.pick(keyOf(1), local.slice(1)), local[0]);
      assert.notEqual(world.pick(keyOf(1), local)!.zone, 'a');
    });
  });

  describe(`${rule.name} with slowStart`, () => {
    /** The calls that a fifth instance gets, in each tenth of a 20 s ramp and the one after it. */
    function newcomerCalls(slowStart: string | undefined, concurrency: number): number[] {
      const servers = [0, 1, 2, 3, 4].map((id) => serverOf(id));
      const world = new SimulatedFleet({ rule, slowStart }, servers.slice(0, 4));
      world.run(200, concurrency);
      world.list(servers);
      return Array.from({ length: 11 }, () => world.run(2000, concurrency)[4]);
    }

    if (STICKY.includes(rule.name)) {
      it('moves no call away from its instance', () => {
        assert.deepEqual(newcomerCalls('20s', 1), newcomerCalls(undefined, 1));
      });
      return;
    }

    for (const concurrency of [1, 20]) {
      it(`ramps a new instance up, with ${concurrency} in flight`, () => {
        const shares = newcomerCalls('20s', concurrency).map((calls) => calls / 400);
        const [first, middle, last] = [shares[0], (shares[4] + shares[5]) / 2, shares[10]];
        assert.ok(first > 0.03 && first < 0.2, shares.join(' '));
        assert.ok(middle > 0.35 && middle < 0.65, shares.join(' '));
        assert.ok(last > 0.85 && last < 1.15, shares.join(' '));
      });
    }
  });
}

describe('affinity in zones', () => {
  function spilling(rule: any, seed = 1) {
    const servers = 'aaaabbbb'.split('').map((zone, id) => serverOf(id, { zone }));
    const world = new SimulatedFleet({ rule, zone: 'a' }, servers, seed);
    const home = world.pick()!;
    const others = world.instances.filter((one) => one.zone === 'a' && one !== home);
    world.setLinks(others.slice(1), 'down');
    const reached = (key: (call: number) => string | undefined) =>
      new Set(Array.from({ length: 50 }, (_, call) => world.pick(key(call))));
    return { world, home, others, reached };
  }

  it('keeps SameInstancePreferenceRule on its instance through a spill and a retry', () => {
    for (let seed = 0; seed < 20; seed++) {
      const { world, home, others, reached } = spilling('SameInstancePreferenceRule', seed);
      assert.equal(world.pick(undefined, [home, others[0]])!.zone, 'b');
      assert.deepEqual([...reached(keyOf)], [home]);
      world.setLinks([home], 'down');
      assert.equal(reached(keyOf).size, 1);
      world.setLinks([home, ...others], 'ready');
      assert.equal(world.pick()!.zone, 'a');
    }
  });

  for (const rule of ['IpHashRule', { name: 'RetryRule', subRule: 'IpHashRule' }]) {
    it(`keeps one client of ${JSON.stringify(rule)} on one instance in a spill`, () => {
      const { reached } = spilling(rule);
      assert.equal(reached(() => undefined).size, 1);
      assert.equal(reached((call) => `203.0.113.${call}, 10.0.${call}.1`).size, 1);
    });
  }

  it('keeps a key of ConsistentHashRule on one instance in a spill, and spreads the rest', () => {
    const { reached } = spilling({ name: 'ConsistentHashRule', key: { metadata: 'x-user' } });
    for (let id = 0; id < 20; id++) assert.equal(reached(() => keyOf(id)).size, 1);
    assert.equal(reached(() => undefined).size, 6);
  });

  for (const rule of EVERY_RULE.filter(({ name }) => name.includes('Hash'))) {
    it(`moves no key of ${rule.name} when another zone goes down`, () => {
      const servers = Array.from({ length: 40 }, (_, id) =>
        serverOf(id, { zone: id < 3 ? 'a' : 'b' }),
      );
      const world = new SimulatedFleet({ rule, zone: 'a' }, servers);
      const owners = () => Array.from({ length: 200 }, (_, id) => world.pick(keyOf(id))!.position);
      const before = owners();
      world.setLinks(world.instances.slice(3), 'down');
      assert.deepEqual(owners(), before);
    });
  }
});

describe('slowStart', () => {
  function growing(rule: any, old: number, added: number) {
    const servers = Array.from({ length: old + added }, (_, id) => serverOf(id));
    const world = new SimulatedFleet({ rule, slowStart: '60s' }, servers.slice(0, old));
    world.list(servers);
    return world;
  }

  it('does not leave nearly everything to the last warm instance', () => {
    const [warm, ...cold] = growing('RoundRobinRule', 1, 9).run(4000);
    assertShares([warm, sum(cold)], [1, 0.9], 0.03);
  });

  it('leaves the choice to the rule when all instances are equally new', () => {
    const world = growing('BestAvailableRule', 3, 0);
    world.setLinks(world.instances, 'down');
    world.setLinks(world.instances, 'ready');
    world.begin(world.instances[0]);
    assert.deepEqual(world.run(100), [0, 50, 50]);
  });

  it('ends on time when calls are few', () => {
    const world = growing('RoundRobinRule', 9, 1);
    world.run(60);
    world.clock.advance(60_000);
    assert.deepEqual(world.run(10), Array(10).fill(1));
    assert.equal(world.fleet.slowStart.active, false);
  });

  it('ramps the calls of ConsistentHashRule that have no key', () => {
    const world = growing({ name: 'ConsistentHashRule', key: { metadata: 'x-user' } }, 1, 1);
    const toNew = sum(Array.from({ length: 1100 }, () => world.pick()!.position));
    assertShares([toNew, 1100 - toNew], [1, 10]);
  });
});
