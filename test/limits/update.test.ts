import assert from 'node:assert/strict';
import { status } from '@grpc/grpc-js';
import { perUser, rig } from './support/rig';

describe('limits across a config update', () => {
  const bucket = { type: 'tokenBucket', rate: 4 };

  it('keep their tokens when the rate changes, and refill at the new one', () => {
    const { passing, update, clock } = rig([bucket]);
    passing(3);
    update([{ ...bucket, rate: 100 }]);
    assert.equal(passing(9), 1);
    clock.advance(50);
    assert.equal(passing(9), 5);
  });

  it('are cut down to a smaller burst', () => {
    const { passing, update } = rig([bucket]);
    update([{ ...bucket, burst: 2 }]);
    assert.equal(passing(9), 2);
  });

  it('keep their counts and names when like limits swap places', () => {
    const [short, long] = [5, 9].map((limit) => ({
      type: 'fixedWindow',
      limit,
      window: limit * 1000,
    }));
    const { passing, update, clock, limit } = rig([short, long]);
    passing(5);
    clock.advance(5000);
    passing(1);
    const before = [limit(1), limit(0)];
    update([long, short]);
    assert.deepEqual([limit(0), limit(1)], before);
    assert.deepEqual(
      before.map(({ used }) => used),
      [6, 1],
    );
    assert.notEqual(before[0].name, before[1].name);
  });

  it('follow their methods when entries move and rates change at once', () => {
    const { passing, update } = rig([
      { ...bucket, scope: 's/a' },
      { ...bucket, scope: 's/b' },
    ]);
    passing(4);
    update([
      { ...bucket, rate: 5, scope: 's/b' },
      { ...bucket, rate: 6, scope: 's/a,s/c' },
    ]);
    assert.deepEqual(
      ['a', 'c', 'b'].map((method) => passing(9, { method })),
      [0, 0, 4],
    );
  });

  it('follow their name to another entry, and start afresh under another name', () => {
    const { passing, update } = rig([{ ...bucket, name: 'one', scope: 's/b' }]);
    passing(4, { method: 'b' });
    update([{ ...bucket, name: 'one', scope: 's/a' }]);
    assert.equal(passing(9), 0);
    update([{ ...bucket, name: 'two', scope: 's/a' }]);
    assert.equal(passing(9), 4);
  });

  it("keep a window's count when its length changes", () => {
    const { passing, update } = rig([{ type: 'slidingWindow', limit: 4 }]);
    passing(3);
    update([{ type: 'slidingWindow', limit: 5, window: '60s', buckets: 6 }]);
    assert.equal(passing(9), 2);
  });

  it('keep the count of each key, and apply new overrides to it', () => {
    const limit = { type: 'fixedWindow', limit: 2, per: perUser };
    const { passing, update } = rig([limit]);
    for (const user of 'xy') passing(2, { user });
    update([{ ...limit, overrides: { y: 5 } }]);
    assert.deepEqual([passing(9, { user: 'x' }), passing(9, { user: 'y' })], [0, 3]);
  });

  it('stay warm', () => {
    const warming = { type: 'tokenBucket', rate: 100, warmUp: '1s', maxWait: '9s' };
    const { burst, update, clock, limit } = rig([warming]);
    burst(100);
    clock.advance(1500);
    update([{ ...warming, rate: 200 }]);
    assert.equal(limit().warm, true);
  });

  it('let waiting calls go when there is more room', async () => {
    const slots = { type: 'concurrency', limit: 1, maxWait: '9s' };
    const { burst, update, departures } = rig([slots]);
    burst(4);
    update([{ ...slots, limit: 3 }]);
    await Promise.resolve();
    assert.equal(departures.length, 3);
  });

  it('refuse the waiting calls that a lower rate cannot serve within maxWait', async () => {
    const queue = { type: 'tokenBucket', rate: 10, initialTokens: 0, maxWait: '1s' };
    const { burst, update, clock } = rig([queue]);
    const calls = burst(3);
    update([{ ...queue, rate: 2 }]);
    await Promise.resolve();
    assert.equal(calls[2].state, 'refused');
    clock.advance(1000);
    assert.deepEqual(
      calls.map((call) => call.leftAt),
      [500, 1000, undefined],
    );
  });

  it('release a call into the counter that it took, not into a new one', () => {
    const slots = { type: 'concurrency', limit: 1 };
    const { call, update, passing } = rig([slots]);
    const old = call();
    update([]);
    update([slots]);
    call();
    old.end();
    assert.equal(passing(1), 0);
  });

  it('keep a breaker open, and keep its count while it is closed', () => {
    const rule = { strategy: 'errorCount', threshold: 1, minCalls: 1 };
    const { call, update, breaker } = rig([rule]);
    call().end(status.INTERNAL);
    update([{ ...rule, openFor: '20s' }]);
    call().end(status.INTERNAL);
    update([{ ...rule, threshold: 9 }]);
    assert.equal(breaker().state, 'open');
  });
});
