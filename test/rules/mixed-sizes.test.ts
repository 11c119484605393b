import assert from 'node:assert/strict';
import { seededRandom } from '../support/random';
import { serverOf, SimulatedFleet } from './simulated-fleet';

const MEAN_SERVICE_MS = 20;
const SIGMA = 0.5;

/** Poisson arrivals on queues with lognormal service times, for a virtual 30 s. */
function meanLatency(
  rule: string,
  workers: number[],
  callsPerSecond: number,
  seed: number,
): number {
  const random = seededRandom(seed);
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const world = new SimulatedFleet(
    { rule },
    workers.map((_, id) => serverOf(id)),
  );
  const { clock } = world;
  const freeAt = workers.map((count) => Array(count).fill(0));
  const calls = callsPerSecond * 30;
  let total = 0;
  for (let call = 0; call < calls; call++) {
    clock.advance((-Math.log(1 - random()) * 1000) / callsPerSecond);
    const lease = world.begin(world.pick()!);
    const queue = freeAt[lease.instance.position].sort((one, other) => one - other);
    const service = MEAN_SERVICE_MS * Math.exp(SIGMA * normal() - SIGMA ** 2 / 2);
    queue[0] = Math.max(queue[0], clock.now()) + service;
    total += queue[0] - clock.now();
    clock.after(queue[0] - clock.now(), () => lease.settle('ok'));
  }
  return total / calls;
}

describe('instances of mixed sizes, with round robin near saturating the small one', () => {
  for (const rule of ['WeightedResponseTimeRule', 'LeastResponseTimeRule']) {
    it(`${rule} cuts mean latency by 35%`, () => {
      const [ours, roundRobin] = [rule, 'RoundRobinRule'].map((name) =>
        [1, 2, 3, 4].reduce(
          (mean, seed) => mean + meanLatency(name, [10, 10, 5], 735, seed) / 4,
          0,
        ),
      );
      assert.ok(ours < 0.65 * roundRobin, `${ours} ms against ${roundRobin} ms`);
    });
  }
});
