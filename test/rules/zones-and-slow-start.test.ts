import assert from 'node:assert/strict';
import { assertShares } from './shares';
import { EVERY_RULE, keyOf, serverOf, SimulatedFleet } from './simulated-fleet';

const sum = (counts: number[]) => counts.reduce((total, count) => total + count, 0);
const STICKY = ['IpHashRule', 'ConsistentHashRule', 'SameInstancePreferenceRule'];

for (const rule of EVERY_RULE) {
  describe(`${rule.name} in zones`, () => {
    function zoned(settings = {}) {
      const servers = 'aaaabbcc'.split('').map((zone, id) => serverOf(id, { zone }));
      const world = new SimulatedFleet({ rule, zone: 'a', ...settings }, servers);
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
      const stayed = localCalls();
      assertShares([stayed, 1000 - stayed], [50, 20], 0.05);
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
