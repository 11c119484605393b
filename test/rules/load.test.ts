import assert from 'node:assert/strict';
import { Pool, weighing } from './pool';
import { assertShares } from './shares';

describe('RandomRule', () => {
  it('draws evenly from the usable instances, whatever their weights', () => {
    const pool = new Pool('RandomRule', [{ weight: 5 }, { state: 'down' }, {}, {}]);
    assertShares(pool.counts(9000), [1, 0, 1, 1]);
  });
});

describe('WeightedRandomRule', () => {
  for (const weights of [
    [3, 2, 1],
    [1, 0, 1, 1],
    [0.1, 0.25, 0.05],
    [65535, 65535, 20000],
  ]) {
    it(`draws in the proportions ${weights.join(':')}`, () => {
      const pool = new Pool('WeightedRandomRule', weighing(...weights));
      assertShares(pool.counts(50_000), weights, 0.007);
    });
  }

  it('does not give the share of a lost instance to its neighbour', () => {
    const pool = new Pool('WeightedRandomRule', weighing(1, 8, 1, 2));
    pool.pick();
    pool.setState(1, 'down');
    assertShares(pool.counts(10_000), [1, 0, 1, 2]);
  });
});

describe('BestAvailableRule', () => {
  it('rotates among the instances with the fewest calls in flight', () => {
    const pool = new Pool(
      'BestAvailableRule',
      [4, 2, 2, 3, 2].map((activeCalls) => ({ activeCalls })),
    );
    assert.equal(pool.route(6), 'BCEBCE');
  });

  it('levels the calls in flight', () => {
    const pool = new Pool('BestAvailableRule', [{ activeCalls: 6 }, {}, { activeCalls: 3 }]);
    assert.deepEqual(
      pool.counts(12, () => pool.open()),
      [1, 7, 4],
    );
  });
});

describe('LeastConnectionsRule', () => {
  it('holds calls in flight in proportion to fractional weights', () => {
    const pool = new Pool('LeastConnectionsRule', weighing(1.5, 0.5, 1));
    assert.deepEqual(
      pool.counts(60, () => pool.open()),
      [30, 10, 20],
    );
  });
});

describe('ZoneAvoidanceRule', () => {
  const zoned = (zones: string, calls: number[]) =>
    new Pool(
      'ZoneAvoidanceRule',
      calls.map((activeCalls, index) => ({ activeCalls, zone: zones[index] })),
    );

  it('keeps a zone that has one call in flight, or is only a little busier', () => {
    assert.equal(zoned('abb', [1, 0, 0]).route(6), 'ABCABC');
    assert.equal(zoned('aabb', [30, 30, 20, 20]).route(8), 'ABCDABCD');
  });

  it('leaves a clearly busier zone until it has caught up', () => {
    const pool = zoned('aabbc', [9, 7, 1, 2, 1]);
    assert.equal(pool.route(6), 'CDECDE');
    pool.instances[0].activeCalls = pool.instances[1].activeCalls = 2;
    assert.equal(pool.route(5), 'ABCDE');
  });

  it('keeps the last zone, however busy', () => {
    const pool = zoned('aab', [50, 50, 0]);
    pool.setState(2, 'down');
    assert.equal(pool.route(4), 'ABAB');
  });

  it('counts instances without a zone as one zone', () => {
    assert.equal(zoned('aa', [0, 0, 5, 5]).route(4), 'ABAB');
  });

  it('reads zones without regard to case', () => {
    assert.equal(zoned('aAbb', [9, 9, 0, 0]).route(4), 'CDCD');
  });

  it('notices an overloaded zone in a large fleet', () => {
    const pool = zoned('ab'.repeat(500), Array(1000).fill(0));
    pool.pick();
    for (const instance of pool.instances) if (instance.zone === 'a') instance.activeCalls = 5;
    pool.route(64);
    assert.ok(Array.from({ length: 500 }, () => pool.pick()).every(({ zone }) => zone === 'b'));
  });
});
