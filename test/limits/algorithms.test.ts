import assert from 'node:assert/strict';
import { status } from '@grpc/grpc-js';
import { ManualClock } from '../support/manual-clock';
import { rig } from './support/rig';

/** Fires timers as Node does: on whole milliseconds, and here `lateness` after they are due. */
class CoarseClock extends ManualClock {
  lateness = 0;

  override after(delayMs: number, callback: () => void) {
    return super.after(Math.max(1, Math.ceil(delayMs)) + this.lateness, callback);
  }
}

const leftAt = (calls) => calls.map((call) => call.leftAt);

describe('tokenBucket', () => {
  it("starts with a second's worth, at least 1", () => {
    assert.equal(rig([{ type: 'tokenBucket', rate: 10 }]).passing(20), 10);
    assert.equal(rig([{ type: 'tokenBucket', rate: 0.01 }]).passing(20), 1);
  });

  it('starts with initialTokens, and never holds more than burst', () => {
    const { passing, clock } = rig([{ type: 'tokenBucket', rate: 10, burst: 3, initialTokens: 0 }]);
    assert.equal(passing(5), 0);
    clock.advance(60_000);
    assert.equal(passing(5), 3);
  });

  it('sets no timer for a call that passes or is refused', () => {
    const { passing, clock } = rig([{ type: 'tokenBucket', rate: 5, maxWait: 100 }]);
    assert.equal(passing(8), 5);
    assert.equal(clock.timers, 0);
  });

  it('gives a whole burst after months of uptime', () => {
    const clock = new ManualClock(3e10 + 0.123);
    assert.equal(
      rig([{ type: 'tokenBucket', rate: 70_000, burst: 777 }], { clock }).passing(800),
      777,
    );
  });

  for (const rate of [0.01, 0.7, 30, 7000, 100_000]) {
    it(`admits ${rate} calls a second under steady pressure`, () => {
      const { call, clock, limit } = rig([
        { type: 'tokenBucket', rate, burst: 2, initialTokens: 0 },
      ]);
      for (let step = 0; step < 3000; step++) {
        clock.advance(1000 / rate / 3);
        call();
      }
      assert.ok([999, 1000].includes(limit().admitted), String(limit().admitted));
    });
  }

  it('climbs from a third of its rate during warmUp, and cools again when idle', () => {
    const { burst, clock } = rig([{ type: 'tokenBucket', rate: 100, warmUp: '2s', maxWait: 1e9 }]);
    for (let round = 0; round < 2; round++) {
      const calls = burst(150);
      clock.advance(10_000);
      const times = leftAt(calls);
      assert.equal(Math.round(times[1] - times[0]), 30);
      assert.equal(Math.round(times[100] - times[0]), 2000);
      assert.equal(Math.round(times[149] - times[148]), 10);
    }
  });
});

describe('a queue', () => {
  it('lets calls leave in order, on one timer', () => {
    const { burst, clock, departures } = rig([{ type: 'leakyBucket', rate: 10, capacity: 3 }]);
    const calls = burst(6);
    assert.equal(clock.timers, 1);
    clock.advance(1000);
    assert.deepEqual(leftAt(calls), [0, 100, 200, 300, undefined, undefined]);
    assert.deepEqual(departures, calls.slice(0, 4));
    assert.equal(clock.timers, 0);
  });

  it('gives the place of a cancelled call to those behind it', () => {
    const { burst, call, clock } = rig([{ type: 'leakyBucket', rate: 10, capacity: 3 }]);
    const calls = burst(4);
    calls[1].end(status.CANCELLED);
    calls.push(call());
    clock.advance(1000);
    assert.deepEqual(leftAt(calls), [0, undefined, 100, 200, 300]);
  });

  it('stops its timer when its last call is cancelled', () => {
    const { burst, clock, limit } = rig([{ type: 'leakyBucket', rate: 1, capacity: 3 }]);
    for (const call of burst(3)) call.end(status.CANCELLED);
    assert.deepEqual([clock.timers, limit().waiting], [0, 0]);
  });

  for (const shape of [
    { type: 'leakyBucket', capacity: 20_000 },
    { type: 'tokenBucket', burst: 1, maxWait: '1s' },
  ]) {
    it(`drains a ${shape.type} at 100,000 a second on late, coarse timers`, () => {
      const clock = Object.assign(new CoarseClock(), { lateness: 3 });
      const { burst, departures } = rig([{ ...shape, rate: 100_000 }], { clock });
      burst(20_000);
      clock.advance(100);
      assert.equal(departures.length, 10_001);
    });
  }

  it('keeps that rate through two queues', () => {
    const clock = new CoarseClock();
    const queue = { type: 'leakyBucket', capacity: 20_000 };
    const { burst, departures } = rig(
      [
        { ...queue, rate: 90_000 },
        { ...queue, rate: 50_000 },
      ],
      { clock },
    );
    burst(10_000);
    clock.advance(100);
    assert.ok(Math.abs(departures.length - 5000) < 100, String(departures.length));
  });

  it('does not end a stall of the event loop with a burst', () => {
    const clock = Object.assign(new CoarseClock(), { lateness: 900 });
    const { burst, departures } = rig([{ type: 'leakyBucket', rate: 10, capacity: 50 }], { clock });
    burst(20);
    clock.advance(1000);
    assert.deepEqual(leftAt(departures), [0, 1000]);
  });

  it('lets a call overtake none that waits, even when its timer is late', () => {
    const clock = Object.assign(new CoarseClock(), { lateness: 500 });
    const { burst, call, departures } = rig(
      [{ type: 'tokenBucket', rate: 10, initialTokens: 0, maxWait: '1s' }],
      { clock },
    );
    const calls = burst(2);
    clock.advance(550);
    calls.push(call());
    clock.advance(50);
    assert.deepEqual(departures, calls);
  });
});

describe('windows', () => {
  it('fixedWindow starts afresh at each boundary', () => {
    const { passing, call, advanceTo } = rig([{ type: 'fixedWindow', limit: 3, window: '2s' }]);
    advanceTo(1900);
    assert.equal(passing(5), 3);
    assert.equal(call().retryAfter, 100);
    advanceTo(2000);
    assert.equal(passing(5), 3);
  });

  it('slidingWindow frees each call one window later', () => {
    const { passing, call, advanceTo } = rig([{ type: 'slidingWindow', limit: 3 }]);
    advanceTo(350);
    passing(1);
    advanceTo(950);
    assert.equal(passing(5), 2);
    assert.equal(call().retryAfter, 350);
    advanceTo(1300);
    assert.equal(passing(5), 1);
    advanceTo(1e12);
    assert.equal(passing(5), 3);
  });

  it('says not to try again when the limit is 0', () => {
    const refused = rig([{ type: 'fixedWindow', limit: 0 }]).call();
    assert.equal(refused.retryAfter, -1);
    assert.match(refused.result!.details, /it admits none\. Do not try again$/);
  });
});

describe('concurrency', () => {
  it('hands a freed slot to the call that has waited longest', () => {
    const { burst } = rig([{ type: 'concurrency', limit: 1, maxWait: '1s' }]);
    const calls = burst(3);
    calls[0].end();
    assert.deepEqual(
      calls.map((call) => call.state),
      ['passed', 'passed', 'waiting'],
    );
  });

  it('refuses each call when its own maxWait is over', () => {
    const { call, clock } = rig([{ type: 'concurrency', limit: 1, maxWait: '1s' }]);
    const [, first] = [call(), call()];
    clock.advance(400);
    const second = call();
    clock.advance(600);
    assert.deepEqual([first.state, second.state], ['refused', 'waiting']);
    clock.advance(400);
    assert.deepEqual([second.result?.code, clock.timers], [status.RESOURCE_EXHAUSTED, 0]);
  });

  it('suggests the usual duration of a call as the time to try again', () => {
    const { call, clock } = rig([{ type: 'concurrency', limit: 1 }]);
    const first = call();
    clock.advance(40);
    first.end();
    call();
    assert.equal(call().retryAfter, 40);
  });
});

describe('several limits', () => {
  const slot = { type: 'concurrency', limit: 10, maxWait: '10s' };

  it('keeps a rate when many slots come free at once', () => {
    const { burst, clock } = rig([{ type: 'leakyBucket', rate: 10, capacity: 50 }, slot]);
    const calls = burst(13);
    clock.advance(5000);
    for (const call of calls.slice(0, 10)) call.end();
    clock.advance(1000);
    assert.deepEqual(leftAt(calls.slice(10)), [5000, 5100, 5200]);
  });

  it('spends nothing for a call that is refused after it has waited', () => {
    const { call, clock, limit } = rig([
      { type: 'tokenBucket', rate: 1, maxWait: '5s', scope: 's/a' },
      { type: 'concurrency', limit: 1 },
    ]);
    call().end();
    const waiting = call();
    const other = call({ method: 'b' });
    clock.advance(1000);
    assert.match(waiting.result!.details, /concurrency/);
    other.end();
    assert.deepEqual([limit().tokens, call().state], [1, 'passed']);
  });

  it("keeps one method's backlog from holding what others need", () => {
    const { burst, passing } = rig([
      { type: 'tokenBucket', rate: 5, maxWait: '1s' },
      { type: 'leakyBucket', rate: 1, capacity: 50, scope: 's/a' },
    ]);
    burst(40);
    assert.equal(passing(5, { method: 'b' }), 4);
  });
});
