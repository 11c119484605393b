import assert from 'node:assert/strict';
import { status } from '@grpc/grpc-js';
import fc from 'fast-check';
import { perUser, rig } from './support/rig';
import type { TestCall } from './support/rig';

const whole = (min: number, max: number) => fc.integer({ min, max });
const of = (type: string, keys: object): fc.Arbitrary<any> =>
  fc.record({ type: fc.constant(type), per: fc.constantFrom(undefined, perUser), ...keys });
const rate = fc.constantFrom(0.5, 3, 10, 70, 1000);
const maxWait = fc.constantFrom(0, 30, 500, 5000);
const window = fc.constantFrom(70, 1000);

const limits = fc.array(
  fc.oneof(
    of('tokenBucket', { rate, maxWait, burst: whole(1, 6) }),
    of('tokenBucket', { rate, maxWait, warmUp: window }),
    of('leakyBucket', { rate, capacity: whole(0, 8) }),
    of('fixedWindow', { window, limit: whole(1, 8) }),
    of('slidingWindow', { window, limit: whole(1, 8), buckets: whole(2, 10) }),
    of('concurrency', { maxWait, limit: whole(1, 4) }),
  ),
  { minLength: 1, maxLength: 3 },
);

const steps = fc.array(
  fc.record({
    pause: fc.oneof(fc.constant(0), whole(0, 20), whole(0, 700)),
    user: fc.constantFrom('x', 'y'),
    /** Which earlier call ends now, whether it waits or is in flight. */
    ends: fc.option(fc.nat()),
  }),
  { minLength: 30, maxLength: 80 },
);

/** The most calls that `limit` allows from `from` to `to`, both included. */
function allowed(limit: any, from: number, to: number): number {
  if (limit.rate) return (limit.burst ?? 1) + ((to - from) * limit.rate) / 1000 + 1e-3;
  const buckets = limit.buckets ?? 1;
  const [first, last] = [from, to].map((time) => Math.floor(time / (limit.window / buckets)));
  return last - first < buckets ? limit.limit : Infinity;
}

function play(entries: any[], script: any[]) {
  const made = rig(entries);
  const calls: TestCall[] = [];
  const groupsOf = (limit: any): TestCall[][] =>
    limit.per
      ? ['x', 'y'].map((user) =>
          made.departures.filter((call) => call.metadata.get('user')[0] === user),
        )
      : [made.departures];
  const mostInFlight = entries.map(() => 0);
  const watch = () =>
    entries.forEach((limit, index) => {
      const counts = groupsOf(limit).map((group) => group.filter((call) => !call.result).length);
      mostInFlight[index] = Math.max(mostInFlight[index], ...counts);
    });
  for (const { pause, user, ends } of script) {
    made.clock.advance(pause);
    calls.push(made.call({ user }));
    watch();
    const open = calls.filter((call) => !call.result);
    if (ends !== null) open[ends % open.length]?.end(status.CANCELLED);
    watch();
  }
  return { ...made, calls, groupsOf, mostInFlight };
}

function forAnyRun(check: (entries: any[], run: ReturnType<typeof play>) => void): void {
  const property = fc.property(limits, steps, (entries, script) => {
    check(entries, play(entries, script));
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
}

describe('any limits under any traffic', () => {
  it('admit no more in any interval than each algorithm allows', () => {
    forAnyRun((entries, { groupsOf, mostInFlight, clock }) => {
      clock.advance(60_000);
      entries.forEach((limit, index) => {
        if (limit.type === 'concurrency') return assert.ok(mostInFlight[index] <= limit.limit);
        for (const group of groupsOf(limit)) {
          for (let from = 0; from < group.length; from++) {
            for (let to = from; to < group.length; to++) {
              assert.ok(to - from + 1 <= allowed(limit, group[from].leftAt!, group[to].leftAt!));
            }
          }
        }
      });
    });
  });

  it('charge each limit for exactly the calls that left', () => {
    forAnyRun((entries, { departures, limit, control, calls }) => {
      entries.forEach((_, index) => assert.equal(limit(index).admitted, departures.length));
      const refused = control.snapshot().limits.reduce((sum, each) => sum + each.refused, 0);
      const exhausted = calls.filter((call) => call.result?.code === status.RESOURCE_EXHAUSTED);
      assert.equal(refused, exhausted.length);
    });
  });

  it("let each caller's calls leave in the order they were made", () => {
    forAnyRun((_, { groupsOf, calls, clock }) => {
      clock.advance(60_000);
      for (const group of groupsOf({ per: perUser })) {
        const places = group.map((call) => calls.indexOf(call));
        assert.deepEqual(
          places,
          places.toSorted((a, b) => a - b),
        );
      }
    });
  });

  it('leave no call waiting for ever, and get every slot and claim back', () => {
    forAnyRun((entries, { calls, clock, control, passing }) => {
      clock.advance(1e6);
      assert.ok(calls.every((call) => call.state !== 'waiting'));
      for (const call of calls) call.end();
      assert.equal(clock.timers, 0);
      assert.ok(control.snapshot().limits.every((limit) => limit.waiting === 0));
      const room = Math.min(...entries.map((limit) => limit.limit ?? limit.burst ?? 1));
      assert.equal(passing(10, { user: 'x' }), room);
    });
  });

  it('admit a call that comes back when its refusal says', () => {
    forAnyRun((entries, { clock, call }) => {
      if (entries.length > 1 || entries[0].type === 'concurrency') return;
      let last = call({ user: 'x' });
      while (last.state !== 'refused') last = call({ user: 'x' });
      clock.advance(last.retryAfter);
      assert.equal(call({ user: 'x' }).state, 'passed');
    });
  });
});
