import assert from 'node:assert/strict';
import { Pool } from './pool';
import { assertShares } from './shares';

const taking = (...latencies: number[]) => latencies.map((latency) => ({ latency }));

describe('WeightedResponseTimeRule', () => {
  it("weighs an instance by the sum of the others' response times", () => {
    const pool = new Pool('WeightedResponseTimeRule', taking(10, 40, 80, 100));
    assertShares(pool.counts(20_000), [220, 190, 150, 130], 0.01);
  });

  it('works the weights out again after weightInterval', () => {
    const rule = { name: 'WeightedResponseTimeRule', weightInterval: '5s' };
    const pool = new Pool(rule, taking(10, 90));
    pool.pick();
    pool.instances[0].latency = 810;
    pool.clock.advance(4999);
    assertShares(pool.counts(5000), [9, 1]);
    pool.clock.advance(1);
    assertShares(pool.counts(5000), [1, 9]);
    assert.equal(pool.clock.timers, 0);
  });

  it('gives a recovered instance most of its share at once, and the rest soon', () => {
    const pool = new Pool('WeightedResponseTimeRule', taking(10, 500));
    const afterInterval = () => {
      pool.clock.advance(1000);
      return pool.counts(1000);
    };
    pool.pick();
    pool.instances[1].latency = 10;
    assertShares(afterInterval(), [3, 2], 0.005);
    for (let interval = 0; interval < 3; interval++) afterInterval();
    assertShares(afterInterval(), [1, 1], 0.005);
  });

  it('takes a new instance for an average one', () => {
    const pool = new Pool('WeightedResponseTimeRule', taking(20, 0));
    assertShares(pool.counts(5000), [1, 1]);
  });

  it('gives less to an instance that fails fast', () => {
    const pool = new Pool('WeightedResponseTimeRule', [
      ...taking(20, 20),
      { latency: 0.1, failureRate: 0.3 },
    ]);
    const [healthy, , failing] = pool.counts(10_000);
    assert.ok(failing < healthy, `${failing} against ${healthy}`);
  });
});

describe('LeastResponseTimeRule', () => {
  it('sends all but its probes to the fastest instance', () => {
    const pool = new Pool('LeastResponseTimeRule', taking(30, 10, 20));
    assert.deepEqual(pool.counts(600), [10, 580, 10]);
  });

  it('overflows to the next fastest as calls pile up', () => {
    const pool = new Pool('LeastResponseTimeRule', taking(35, 10, 500));
    assert.deepEqual(
      pool.counts(9, () => pool.open()),
      [2, 7, 0],
    );
  });

  it('tries a new instance, but does not pile calls on it before it answers', () => {
    const pool = new Pool('LeastResponseTimeRule', taking(10, 0));
    assert.equal(pool.open().position, 1);
    assertShares(
      pool.counts(101, () => pool.open()),
      [1, 1],
    );
  });

  it('does not favour an instance that answers only with errors', () => {
    const pool = new Pool('LeastResponseTimeRule', taking(10, 30, 0));
    assert.deepEqual(pool.counts(600), [579, 10, 11]);
  });

  it('levels streams, which have no response time', () => {
    const pool = new Pool('LeastResponseTimeRule', 3);
    assert.deepEqual(
      pool.counts(18, () => pool.open()),
      [6, 6, 6],
    );
  });

  it('does not take an instance that fails fast for the fastest', () => {
    const pool = new Pool('LeastResponseTimeRule', [
      { latency: 0.1, failureRate: 0.1 },
      { latency: 20 },
    ]);
    assert.deepEqual(pool.counts(400), [10, 390]);
  });

  it('follows up on a probe that went well, so a recovered instance soon leads', () => {
    const pool = new Pool('LeastResponseTimeRule', taking(10, 20, 500));
    const call = () => {
      const instance = pool.pick();
      instance.latency += 0.1 * ([10, 20, 2][instance.position] - instance.latency);
      return instance;
    };
    pool.counts(120, call);
    assertShares(pool.counts(200, call), [0, 0, 1], 0.05);
  });
});
