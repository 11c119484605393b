import assert from 'node:assert/strict';
import { status } from '@grpc/grpc-js';
import { simulate } from './support/fleet';
import type { Scenario } from './support/fleet';
import { rig } from './support/rig';

type Methods = Scenario['methods'];

const SEEDS = [1, 2, 3];
const one = (time: number): Methods => [{ time, share: 1 }];
const FAST_AND_SLOW: Methods = [
  { time: 5, share: 0.5 },
  { time: 200, share: 0.5 },
];
const WITH_STREAMS: Methods = [
  { time: 2, share: 0.7 },
  { time: 300, share: 0.25 },
  { time: 60_000, share: 0.05, stream: true },
];
const usual = { spread: 0.5, deadline: 1000, warmUp: 1500, duration: 5000 };

const unaryOf = (methods: Methods) => methods.filter((method) => !method.stream);
const work = (methods: Methods) => unaryOf(methods).reduce((sum, m) => sum + m.time * m.share, 0);
const label = (methods: Methods) => methods.map(({ time }) => time).join('/') + ' ms';

describe('adaptiveConcurrency under overload', () => {
  type Case = [instances: number, workers: number, Methods, overload: number, Partial<Scenario>?];
  const cases: Case[] = [
    [5, 2, one(20), 1.5],
    [5, 2, one(20), 1.5, { warmUp: 0 }],
    [5, 2, one(20), 1.5, { deadline: Infinity }],
    [5, 2, one(20), 1.5, { deadline: 200 }],
    [5, 2, one(20), 1.5, { spread: 0 }],
    [5, 2, one(20), 1.5, { spread: 1 }],
    [5, 2, one(20), 3],
    [5, 2, one(20), 1.05, { duration: 30_000 }],
    [1, 1, one(20), 1.5],
    [2, 2, one(2), 1.5],
    [20, 4, one(20), 1.5],
    [8, 4, one(64), 1.5],
    [8, 4, one(64), 3],
    [10, 10, one(200), 1.5],
    [10, 10, one(200), 1.5, { deadline: Infinity }],
    [8, 6, FAST_AND_SLOW, 1.5],
    [8, 5, WITH_STREAMS, 1.5],
  ];

  for (const [instances, workers, methods, overload, rest = {}] of cases) {
    const setting = Object.entries(rest).flat().join(' ');
    it(`keeps 90% goodput: ${instances}x${workers} workers, ${label(methods)}, ${overload}x ${setting}`, () => {
      const capacity = (instances * workers * 1000) / work(methods);
      const load = (time: number) => capacity * (time < 0 ? 0.6 : overload);
      const unaryShare = unaryOf(methods).reduce((sum, { share }) => sum + share, 0);
      for (const seed of SEEDS) {
        const scenario = { ...usual, seed, instances, workers, methods, load, ...rest };
        const good = simulate(scenario).succeeded.filter(
          ({ at, endedAt }) => at >= 0 && endedAt - at <= 1000,
        );
        const goodput = good.length / ((capacity * unaryShare * scenario.duration) / 1000);
        assert.ok(goodput >= 0.9, `seed ${seed}: ${goodput}`);
      }
    });
  }

  const fleet = { ...usual, seed: 1, instances: 5, workers: 2, methods: one(20) };

  it('is what keeps that goodput: with a floor too high to bind, most calls time out', () => {
    const { succeeded, timedOut } = simulate({ ...fleet, load: () => 750, settings: { min: 1e6 } });
    assert.ok(timedOut > succeeded.length * 2);
  });

  for (const factor of [4, 10]) {
    it(`keeps 90% goodput when a ${factor}x slowdown is what overloads the fleet`, () => {
      const slowdown = (time: number) => (time < 0 ? 1 : factor);
      const slowed = { ...fleet, workers: 2 * factor, load: () => 750, slowdown };
      const good = simulate(slowed).succeeded.filter(({ at }) => at >= 0);
      assert.ok(good.length >= 0.9 * 500 * 5, String(good.length));
    });
  }

  it('keeps 90% goodput when its own process is often held up too', () => {
    const stalls = Array.from({ length: 50 }, (_, index) => ({ at: index * 100, length: 50 }));
    const load = (time: number) => (time < 0 ? 300 : 750);
    const good = simulate({ ...fleet, load, stalls }).succeeded.filter(({ at }) => at >= 0);
    assert.ok(good.length >= 0.9 * 500 * 5, String(good.length));
  });

  it('stops shedding within a second of the end of an overload', () => {
    const load = (time: number) => (time < 3000 ? 1000 : 350);
    const { refused } = simulate({ ...fleet, load, duration: 10_000 });
    assert.ok(refused.length > 1000 && refused.at(-1)! < 4000, String(refused.at(-1)));
  });

  it('stops shedding within two seconds of the end of a hang', () => {
    const slowdown = (time: number) => (time >= 0 && time < 4000 ? 100 : 1);
    const hanging = { ...fleet, workers: 1000, spread: 0, load: () => 400, slowdown };
    const { refused } = simulate({ ...hanging, duration: 12_000 });
    assert.ok(refused.length > 0 && refused.at(-1)! < 6000, String(refused.at(-1)));
  });
});

describe('adaptiveConcurrency on a fleet that keeps up', () => {
  type Case = [Methods, slowdown: number, deadline: number];
  const cases: Case[] = [
    [one(2), 1, 1000],
    [one(20), 1, 1000],
    [one(600), 1, 1000],
    [FAST_AND_SLOW, 1, 1000],
    [WITH_STREAMS, 1, 1000],
    [WITH_STREAMS, 4, Infinity],
    [one(20), 4, 1000],
    [one(20), 25, 1000],
    [one(20), 25, Infinity],
    [one(100), 4, 1000],
    [one(200), 10, Infinity],
  ];

  function refusals(methods: Methods, factor: number, rest: Partial<Scenario>): number[] {
    return [100, 800].flatMap((rate) =>
      SEEDS.map((seed) => {
        // Three workers in four are busy once the fleet has slowed.
        const workers = Math.ceil((rate * work(methods) * factor) / 1000 / 0.75 / 4);
        const slowdown = (time: number) => (time < 0 ? 1 : factor);
        const scenario = { ...usual, seed, instances: 4, workers, methods, load: () => rate };
        return simulate({ ...scenario, slowdown, duration: 8000, ...rest }).refused.length;
      }),
    );
  }

  const NONE = [0, 0, 0, 0, 0, 0];

  for (const [methods, factor, deadline] of cases) {
    it(`sheds nothing: ${label(methods)}, ${factor}x slower, deadline ${deadline}`, () => {
      assert.deepEqual(refusals(methods, factor, { deadline }), NONE);
    });
  }

  it('sheds nothing when calls turn slow but stay just inside their deadline', () => {
    assert.deepEqual(refusals(one(20), 45, { spread: 0, workers: 1000 }), NONE);
  });

  it('sheds nothing when the fleet slows down gradually', () => {
    const slowdown = (time: number) => 1 + 9 * Math.min(1, Math.max(0, time / 4000));
    assert.deepEqual(refusals(one(20), 10, { slowdown }), NONE);
  });

  it('sheds nothing when load jumps tenfold and the fleet can take it', () => {
    const load = (time: number) => (time < 0 ? 100 : 1000);
    for (const time of [20, 200])
      assert.deepEqual(refusals(one(time), 1, { load, workers: 100 }), NONE);
  });

  it('sheds nothing of batches that queue and drain in time', () => {
    const load = (time: number) => (time >= 0 && time % 2000 < 20 ? 15_000 : 100);
    assert.deepEqual(refusals(one(20), 1, { load, workers: 3 }), NONE);
  });

  it('sheds nothing of a burst that follows a slowdown', () => {
    for (const at of [600, 1200, 1800]) {
      const burst = { load: () => 100, bursts: [{ at, calls: 400 }], workers: 200 };
      assert.deepEqual(refusals(one(20), 5, burst), NONE);
    }
  });

  it('sheds nothing of ever larger batches with silence between them', () => {
    const bursts = [200, 300, 450, 600].map((calls, index) => ({ at: index * 1000, calls }));
    assert.deepEqual(refusals(one(20), 1, { load: () => 0.01, bursts, workers: 6 }), NONE);
  });

  for (const deadline of [1000, Infinity]) {
    it(`sheds nothing while its own process is starved of CPU, deadline ${deadline}`, () => {
      let at = 0;
      const stalls = Array.from({ length: 30 }, (_, turn) => {
        const length = 12 * (turn + 1);
        return { at: (at += length + 0.6) - length, length };
      });
      assert.deepEqual(refusals(one(20), 1, { stalls, deadline, workers: 200 }), NONE);
    });
  }

  it('sheds nothing after one pause of its own process made calls miss their deadline', () => {
    const stalls = [{ at: 1000, length: 1500 }];
    assert.deepEqual(refusals(one(200), 1, { stalls, workers: 400 }), NONE);
  });

  it('watches the event loop only while a call is in flight, on a timer that holds no process', () => {
    const { burst, clock } = rig([{ type: 'adaptiveConcurrency' }]);
    const calls = burst(3);
    assert.deepEqual([clock.timers, clock.waits], [1, []]);
    for (const call of calls) call.end();
    assert.equal(clock.timers, 0);
  });

  it('admits any burst before it has seen trouble, but never more than max', () => {
    assert.equal(rig([{ type: 'adaptiveConcurrency' }]).passing(5000), 5000);
    const { burst, passing } = rig([{ type: 'adaptiveConcurrency', max: 3 }]);
    const [stream] = burst(1, { method: 'stream' });
    assert.equal(passing(9), 2);
    stream.end(status.CANCELLED);
    assert.equal(passing(9), 1);
  });
});
