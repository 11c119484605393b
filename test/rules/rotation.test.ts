import assert from 'node:assert/strict';
import { seededRandom } from '../support/random';
import { Pool, weighing } from './pool';
import { assertShares } from './shares';

const ROTATING = [
  'RoundRobinRule',
  'AvailabilityFilteringRule',
  'BestAvailableRule',
  'ZoneAvoidanceRule',
  'RetryRule',
  'WeightedRoundRobinRule',
  'LeastConnectionsRule',
  'WeightedResponseTimeRule',
];

for (const rule of ROTATING) {
  describe(`${rule} over equal, idle instances`, () => {
    it('goes round in list order, past an instance that is down', () => {
      const pool = new Pool(rule, [{}, { state: 'down' }, {}, {}]);
      assert.equal(pool.route(7), 'ACDACDA');
    });

    it('spreads the retries from a failing instance, and first attempts too', () => {
      const pool = new Pool(rule, 4);
      const retries = [0, 0, 0, 0];
      const firsts = pool.counts(1200, () => {
        const first = pool.pick();
        if (first.position === 0) retries[pool.pick({ without: [first] }).position]++;
        return first;
      });
      assertShares([firsts[0], 1200 - firsts[0]], [1, 3]);
      assertShares(
        firsts.map((count, index) => count + retries[index]),
        [3, 4, 4, 4],
      );
    });

    it('stays even when many calls retry at once', () => {
      const pool = new Pool(rule, 5);
      const firsts = Array.from({ length: 1000 }, () => pool.pick());
      const retries = pool.counts(1000, (index) => pool.pick({ without: [firsts[index]] }));
      assertShares(retries, [1, 1, 1, 1, 1]);
    });

    it('stays even when calls alternate between two zones', () => {
      const pool = new Pool(rule, 4);
      const zones = [pool.instances.slice(0, 2), pool.instances.slice(2)];
      const counts = pool.counts(400, (index) => pool.rule.choose(zones[index % 2], null!));
      assert.deepEqual(counts, [100, 100, 100, 100]);
    });

    it('reaches every instance of a large fleet that keeps changing', () => {
      const pool = new Pool(rule, 100);
      const random = seededRandom();
      const counts = pool.counts(10_000, () => {
        if (random() < 0.1) pool.list(pool.instances);
        return pool.pick();
      });
      assert.ok(Math.min(...counts) > 60 && Math.max(...counts) < 140, counts.join());
    });
  });
}

describe('WeightedRoundRobinRule', () => {
  it('takes fractions and large weights', () => {
    for (const weights of [
      [0.5, 0.25, 0.1],
      [65535, 30000, 7],
    ]) {
      const pool = new Pool('WeightedRoundRobinRule', weighing(...weights));
      assertShares(pool.counts(1000), weights, 0.002);
    }
  });

  it('follows a change of weights at once', () => {
    const pool = new Pool('WeightedRoundRobinRule', weighing(1, 1, 0));
    assert.equal(pool.route(4), 'ABAB');
    [3, 2, 1].forEach((weight, index) => (pool.instances[index].weight = weight));
    pool.list(pool.instances);
    assert.equal(pool.route(6), 'ABACBA');
  });

  it('shares calls between light instances as soon as a heavy one goes down', () => {
    const pool = new Pool('WeightedRoundRobinRule', weighing(1000, 1, 1));
    while (pool.pick().position === 0);
    pool.setState(0, 'down');
    assert.equal(pool.route(6), 'BCBCBC');
  });

  it('keeps its proportions in a large fleet with one heavy instance', () => {
    const weights = [500, ...Array.from({ length: 500 }, () => 1)];
    const pool = new Pool('WeightedRoundRobinRule', weighing(...weights));
    assert.deepEqual(pool.counts(1000), weights);
  });
});
