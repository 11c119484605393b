import assert from 'node:assert/strict';
import { nameOf, Pool, weighing } from './pool';
import { assertShares } from './shares';

const KEYS = Array.from({ length: 5000 }, (_, index) => `user-${index * 7919}`);
const NETWORKS = KEYS.map((_, index) => `${10 + (index % 200)}.${index % 251}.${index >> 5}.1`);
const hashRule = (options = {}) => ({
  name: 'ConsistentHashRule',
  key: { metadata: 'x-user' },
  ...options,
});
const owners = (pool: Pool, keys = KEYS) => keys.map((key) => pool.pick({ key }).address);
const spread = (pool: Pool, keys = KEYS) =>
  pool.counts(keys.length, (index) => pool.pick({ key: keys[index] }));

describe('ConsistentHashRule', () => {
  for (const weight of [1, 0.01, 65535]) {
    it(`moves a tenth of the keys to a tenth instance, at weight ${weight}`, () => {
      const pool = new Pool(hashRule(), weighing(...Array(9).fill(weight)));
      const before = owners(pool);
      const added = pool.create({ weight });
      pool.list([added, ...pool.instances]);
      const moved = owners(pool).filter((owner, index) => owner !== before[index]);
      assert.deepEqual([...new Set(moved)], [added.address]);
      assertShares([moved.length, KEYS.length - moved.length], [1, 9], 0.03);
    });
  }

  it('has the same ring after many changes as a client that has just started', () => {
    const pool = new Pool(hashRule(), 30);
    for (let round = 0; round < 10; round++) {
      pool.instances[round].weight = round % 4;
      pool.list([pool.create({ weight: 2 }), ...pool.instances.toSpliced(20, 1).toReversed()]);
    }
    assert.deepEqual(owners(pool), owners(new Pool(hashRule(), pool.instances)));
  });

  it('keeps proportions with large and fractional weights', () => {
    for (const weights of [
      [65535, 32768, 16384],
      [0.004, 0.002, 0.001],
    ]) {
      assertShares(spread(new Pool(hashRule(), weighing(...weights))), weights, 0.07);
    }
  });

  it('bounds the ring of 1,000 instances of the largest weight', () => {
    const before = process.memoryUsage().arrayBuffers;
    const pool = new Pool(hashRule(), weighing(...Array(1000).fill(65535)));
    assert.ok(process.memoryUsage().arrayBuffers - before < 20e6);
    assert.ok(new Set(owners(pool)).size > 950);
  });

  it('spreads keys more evenly with more virtualNodes', () => {
    const busiest = (virtualNodes: number) =>
      Math.max(...spread(new Pool(hashRule({ virtualNodes }), 10)));
    assert.ok(busiest(2000) < 600 && busiest(2) > 800);
  });

  it('moves only the keys of a drained instance', () => {
    const pool = new Pool(hashRule(), 4);
    const before = owners(pool);
    pool.instances[1].weight = 0;
    pool.list(pool.instances);
    for (const [index, owner] of owners(pool).entries()) {
      assert.equal(owner !== before[index], before[index] === pool.instances[1].address);
    }
  });

  it('bounds a hot key with balanceFactor, in proportion to weight', () => {
    const pool = new Pool(hashRule({ balanceFactor: 1.25 }), weighing(1, 2, 1, 4));
    const home = pool.pick({ key: 'hot' });
    for (let calls = 1; calls <= 320; calls++) {
      const { activeCalls, weight } = pool.open({ key: 'hot' });
      assert.ok(activeCalls <= Math.ceil((1.25 * calls * weight) / 8));
    }
    assert.equal(home.activeCalls, 50 * home.weight);
  });

  it('moves no key under balanceFactor while calls come one at a time', () => {
    const bounded = new Pool(hashRule({ balanceFactor: 1 }), 5);
    assert.deepEqual(owners(bounded), owners(new Pool(hashRule(), 5)));
  });
});

describe('IpHashRule', () => {
  const pool = () => new Pool('IpHashRule', 997);
  const ownerOf = (key?: string, peer?: string) => pool().pick({ key, peer }).position;

  it('reads an address in each form that proxies write', () => {
    const forms = {
      '203.0.113.7': [
        '203.0.113.200',
        '203.0.113.7, 10.0.0.1',
        ' 203.0.113.7:4711 ,10.0.0.1',
        '::ffff:203.0.113.7',
        '::FFFF:cb00:7107',
        '[::ffff:203.0.113.7]:443',
      ],
      '2001:db8::1': ['2001:0DB8:0:0:0:0:0:1', '[2001:db8::1]', '[2001:db8::1]:80, ::1'],
      'fe80::1': ['fe80::1%eth0'],
    };
    for (const [plain, others] of Object.entries(forms)) {
      for (const other of others) assert.equal(ownerOf(other), ownerOf(plain), other);
    }
    assert.equal(new Set(Object.keys(forms).map((plain) => ownerOf(plain))).size, 3);
  });

  it("falls back to the parent call's peer, then to this host", () => {
    assert.equal(ownerOf('198.51.100.1', '203.0.113.7:5000'), ownerOf('198.51.100.1'));
    assert.equal(ownerOf('unknown', '203.0.113.7:5000'), ownerOf('203.0.113.7'));
    assert.equal(ownerOf(undefined, '::ffff:203.0.113.7:5000'), ownerOf('203.0.113.7'));
    assert.equal(ownerOf(undefined, '2001:db8::1:5000'), ownerOf('2001:db8::1'));
    assert.equal(ownerOf(undefined, 'unknown'), ownerOf());
    assert.match(new Pool('IpHashRule', 3).route(6), /^(.)\1+$/);
  });

  it('keeps proportions with large and fractional weights', () => {
    for (const weights of [
      [65535, 32768, 16384],
      [0.5, 0.25, 0.25],
    ]) {
      assertShares(spread(new Pool('IpHashRule', weighing(...weights)), NETWORKS), weights);
    }
  });
});

for (const [rule, keys] of [
  [hashRule(), KEYS],
  [{ name: 'IpHashRule' }, NETWORKS],
] as const) {
  describe(`${rule.name} with an instance out of reach`, () => {
    it('waits for an instance that is connecting, and passes over one that is down', () => {
      const pool = new Pool(rule, 4);
      const before = owners(pool, keys);
      pool.setState(2, 'connecting');
      assert.deepEqual(owners(pool, keys), before);
      pool.setState(2, 'down');
      for (const [index, owner] of owners(pool, keys).entries()) {
        assert.equal(owner !== before[index], before[index] === pool.instances[2].address);
      }
      pool.setState(2, 'ready');
      assert.deepEqual(owners(pool, keys), before);
    });

    it('keeps affinity inside a small zone', () => {
      const pool = new Pool(rule, 40);
      const without = pool.instances.slice(2);
      const stray = keys
        .slice(0, 200)
        .filter((key) => pool.pick({ key, without }) !== pool.pick({ key, without }));
      assert.deepEqual(stray, []);
    });
  });
}

describe('SameInstancePreferenceRule', () => {
  const rule = { name: 'SameInstancePreferenceRule', subRule: 'RoundRobinRule' };

  it('moves when its instance is lost, and does not move back', () => {
    const pool = new Pool(rule, 3);
    assert.equal(pool.route(3), 'AAA');
    pool.setState(0, 'ejected');
    assert.equal(pool.route(3), 'BBB');
    pool.setState(0, 'ready');
    assert.equal(pool.route(3), 'BBB');
  });

  it('stays after a retry or a hedge went elsewhere', () => {
    const pool = new Pool(rule, 3);
    const home = pool.pick();
    assert.equal(pool.route(2, { without: [home] }), 'BB');
    assert.equal(pool.pick(), home);
  });

  it('leaves an instance that is delisted or drained', () => {
    const pool = new Pool(rule, 3);
    const first = pool.pick();
    pool.list(pool.instances.slice(1));
    const second = pool.pick();
    second.weight = 0;
    pool.list(pool.instances);
    assert.equal(new Set([first, second, pool.pick()]).size, 3);
  });

  it('spreads clients over the fleet by default', () => {
    const homes = Array.from({ length: 30 }, (_, seed) =>
      nameOf(new Pool('SameInstancePreferenceRule', 3, seed).pick()),
    );
    assert.equal(new Set(homes).size, 3);
  });
});

describe('a rule around a subRule', () => {
  it('passes on its key, its list, its stickiness and its patience', () => {
    const retry = { name: 'RetryRule', subRule: hashRule(), maxRetryMillis: '2s' };
    assert.deepEqual(owners(new Pool(retry, 4)), owners(new Pool(hashRule(), 4)));
    for (const rule of [retry, { name: 'SameInstancePreferenceRule', subRule: retry }]) {
      const pool = new Pool(rule, 4);
      const { key, sticky, patience } = pool.rule;
      assert.deepEqual([key, sticky, patience], [{ metadata: 'x-user' }, true, 2000]);
      assert.equal(owners(pool, ['a'])[0], owners(new Pool(hashRule(), 4), ['a'])[0]);
    }
  });
});
