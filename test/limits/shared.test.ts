/** The client side of shared limits. The scripts themselves run against Redis under interop/. */
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { setImmediate as settled } from 'node:timers/promises';
import { status } from '@grpc/grpc-js';
import { perUser, rig } from './support/rig';

/** A client whose replies the test gives. */
function sharing(entries: object[]) {
  const requests: {
    key: string;
    permits: number;
    grant(permits?: number, expiresIn?: number): Promise<void>;
    fail(): Promise<void>;
  }[] = [];
  const redis = {
    evalsha: undefined,
    eval: (_script: string, _keys: number, key: string, wanted: string) =>
      new Promise((resolve, reject) => {
        const grant = (permits = Number(wanted), expiresIn = 60_000) => {
          resolve([permits, 0, expiresIn * 1000, permits < Number(wanted) ? 700e3 : 0]);
          return settled();
        };
        const fail = () => {
          reject(new Error('READONLY'));
          return settled();
        };
        requests.push({ key, permits: Number(wanted), grant, fail });
      }),
  };
  return { ...rig(entries, { redis }), requests };
}

const states = (calls) => calls.map((call) => call.state);

describe('a shared limit', () => {
  const limit = { type: 'fixedWindow', limit: 3, window: '60s', shared: true };

  it('asks once for the calls of one tick, and refuses the rest until Redis has more', async () => {
    const { burst, call, requests, clock } = sharing([limit]);
    const calls = burst(3);
    await settled();
    await requests[0].grant(2);
    assert.deepEqual(states(calls), ['passed', 'passed', 'refused']);
    assert.equal(call().retryAfter, 700);
    await settled();
    assert.deepEqual([requests.length, requests[0].permits, clock.timers], [1, 3, 0]);
  });

  it('is asked for no call that another limit refuses', async () => {
    const { burst, requests } = sharing([limit, { type: 'concurrency', limit: 1 }]);
    assert.deepEqual(states(burst(3)), ['waiting', 'refused', 'refused']);
    await settled();
    assert.equal(requests[0].permits, 1);
  });

  it('spends nothing of another limit when it refuses', async () => {
    const made = sharing([limit, { type: 'tokenBucket', rate: 2 }]);
    made.burst(2);
    await settled();
    await made.requests[0].grant(0);
    assert.deepEqual([made.limit(0).refused, made.limit(1).tokens], [2, 2]);
  });

  it('keeps the permit of a cancelled call for the next', async () => {
    const { call, requests } = sharing([limit]);
    call().end(status.CANCELLED);
    await settled();
    await requests[0].grant();
    assert.equal(call().state, 'passed');
  });

  it('leases no more of a window than it will use before the window ends', async () => {
    const { call, requests, clock, departures } = sharing([{ ...limit, limit: 1000, window: 200 }]);
    let leased = 0;
    for (let made = 0; made < 200; made++) {
      call();
      await settled();
      for (const request of requests.splice(0)) {
        leased += request.permits;
        await request.grant(request.permits, 200 - (clock.now() % 200));
      }
      clock.advance(20);
    }
    assert.equal(departures.length, 200);
    assert.ok(leased <= 250, String(leased));
  });

  it('holds back a call whose breaker opened while Redis was asked', async () => {
    const { call, requests } = sharing([
      { ...limit, scope: 's/a' },
      { strategy: 'errorCount', threshold: 0, minCalls: 1 },
    ]);
    const asking = call();
    call({ method: 'b' }).end(status.INTERNAL);
    await settled();
    await requests[0].grant();
    assert.equal(asking.result?.code, status.UNAVAILABLE);
  });

  it('counts locally after 50 ms, warns once, and returns to Redis by itself', async () => {
    const { burst, passing, requests, clock, events, limit: figures } = sharing([limit]);
    const calls = burst(2);
    await settled();
    clock.advance(49);
    assert.deepEqual(states(calls), ['waiting', 'waiting']);
    clock.advance(1);
    assert.deepEqual([...states(calls), passing(5)], ['passed', 'passed', 1]);

    clock.advance(20_000);
    assert.deepEqual([requests.length, clock.waits, figures().shared], [4, [], false]);
    await requests[3].fail();
    clock.advance(250);
    await requests[4].grant();
    assert.deepEqual([figures().shared, requests[4].permits, clock.timers], [true, 0, 0]);
    assert.equal(events.length, 1);
    assert.match((events[0] as any).message, /^Redis is unavailable \(no answer within 50 ms\)/);
  });

  it('returns at once after a single late reply, and warns once while Redis flaps', async () => {
    const { call, requests, clock, events, limit: figures } = sharing([limit]);
    for (let round = 0; round < 3; round++) {
      call();
      await settled();
      clock.advance(50);
      assert.equal(figures().shared, false);
      await requests.at(-1)!.grant();
      clock.advance(0);
      await requests.at(-1)!.grant();
      assert.equal(figures().shared, true);
    }
    assert.equal(events.length, 1);
  });

  it('counts locally at once on an error, and stops probing when closed', async () => {
    const { call, requests, clock, control } = sharing([limit]);
    const made = call();
    await settled();
    await requests[0].fail();
    assert.deepEqual([made.state, clock.timers], ['passed', 1]);
    control.close();
    assert.equal(clock.timers, 0);
  });

  it('names its keys in the stored format, with no value of a call key and no hash tag', async () => {
    const { call, requests } = sharing([
      { type: 'tokenBucket', rate: 1, shared: true, scope: 's/a' },
      { ...limit, name: 'a:{b}', per: perUser, scope: 's/b' },
    ]);
    for (const method of 'ab') call({ method, user: 'abc' });
    await settled();
    assert.deepEqual(
      requests.map(({ key }) => key),
      [
        'grpc-ribbon:v1:ribbon%3A%2F%2F%2Fs:tokenBucket%3As%2Fa:bucket',
        'grpc-ribbon:v1:ribbon%3A%2F%2F%2Fs:a%3A%7Bb%7D:window-60000-1:ba7816bf8f01cfea414140de5dae2223',
      ],
    );
  });

  it('ends a key with the digest of the value itself, however long that is', async () => {
    const { call, requests } = sharing([{ ...limit, per: perUser }]);
    const user = 'x'.repeat(200);
    call({ user });
    await settled();
    const expected = createHash('sha256').update(user).digest('hex').slice(0, 32);
    assert.equal(requests[0].key.split(':').at(-1), expected);
  });
});
