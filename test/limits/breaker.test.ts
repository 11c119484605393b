import assert from 'node:assert/strict';
import { status } from '@grpc/grpc-js';
import { rig } from './support/rig';

describe('a breaker', () => {
  const onOneError = { strategy: 'errorCount', threshold: 0, minCalls: 1, name: 'b' };
  const onOneSlow = { strategy: 'slowRatio', threshold: 0.5, slowCall: 100, minCalls: 1 };

  /** Open, with its time over, and with an older call still in flight. */
  function dueForProbe() {
    const made = rig([onOneError]);
    const older = made.call();
    made.call().end(status.UNAVAILABLE);
    made.clock.advance(10_000);
    return { ...made, older };
  }

  it('says how long it stays open', () => {
    const { call, clock } = rig([onOneError]);
    call().end(status.UNAVAILABLE);
    clock.advance(2500);
    assert.equal(call().retryAfter, 7500);
  });

  it('lets only its probe decide', () => {
    const { burst, older, breaker, events } = dueForProbe();
    const [probe, next] = burst(2);
    older.end();
    assert.deepEqual([next.state, breaker().state], ['refused', 'halfOpen']);
    probe.end();
    const states = ['open', 'halfOpen', 'closed'];
    assert.deepEqual(
      events,
      states.map((state) => ({ type: 'breaker', name: 'b', state })),
    );
  });

  it('makes room for another probe when one is cancelled', () => {
    const { call, passing } = dueForProbe();
    call().end(status.CANCELLED);
    assert.equal(passing(3), 1);
  });

  it('makes room for another when one never ends, and takes the first answer', () => {
    const { call, passing, clock, breaker } = dueForProbe();
    const slow = call();
    clock.advance(9999);
    assert.equal(passing(3), 0);
    clock.advance(1);
    assert.equal(passing(3), 1);
    slow.end();
    assert.equal(breaker().state, 'closed');
  });

  it('keeps its probe for a call that a limit lets through', () => {
    const { call, clock, breaker } = rig([onOneError, { type: 'tokenBucket', rate: 0.05 }]);
    call().end(status.UNAVAILABLE);
    clock.advance(10_000);
    assert.deepEqual([call().result?.code, breaker().state], [status.RESOURCE_EXHAUSTED, 'open']);
    clock.advance(10_000);
    assert.equal(call().state, 'passed');
  });

  it('refuses a call that was already waiting when it opened', () => {
    const { burst, limit } = rig([onOneError, { type: 'concurrency', limit: 1, maxWait: '1s' }]);
    const [first, second] = burst(2);
    first.end(status.UNAVAILABLE);
    assert.deepEqual([second.result?.code, limit().inFlight], [status.UNAVAILABLE, 0]);
  });

  it('counts a cancelled call only if it was already slow', () => {
    const { call, clock, breaker } = rig([onOneSlow]);
    call().end(status.CANCELLED);
    const slow = call();
    clock.advance(101);
    slow.end(status.CANCELLED);
    assert.equal(breaker().state, 'open');
  });

  for (const [scope, state] of [
    ['*', 'closed'],
    ['s/stream', 'open'],
  ]) {
    it(`is ${state} after a long stream when its entry names ${scope}`, () => {
      const { call, clock, breaker } = rig([{ ...onOneSlow, scope }]);
      const stream = call({ method: 'stream' });
      clock.advance(60_000);
      stream.end();
      assert.equal(breaker().state, state);
    });
  }

  it('does not time the wait for a limit', () => {
    const { burst, clock, breaker } = rig([
      onOneSlow,
      { type: 'leakyBucket', rate: 1, capacity: 1 },
    ]);
    const [first, second] = burst(2);
    first.end();
    clock.advance(1000);
    second.end();
    assert.equal(breaker().state, 'closed');
  });
});
