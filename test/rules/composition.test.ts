import assert from 'node:assert/strict';
import type { FleetInstance } from '../../src/balancer/instance';
import type { Lease } from '../../src/balancer/lease';
import { seededRandom } from '../support/random';
import { EVERY_RULE, keyOf, serverOf, SimulatedFleet } from './simulated-fleet';

const BOUNDED_HASH = { name: 'ConsistentHashRule', key: { metadata: 'x-user' }, balanceFactor: 1 };
const RULES = [
  ...EVERY_RULE,
  { name: 'RetryRule', subRule: BOUNDED_HASH },
  { name: 'SameInstancePreferenceRule', subRule: { name: 'RetryRule', subRule: 'IpHashRule' } },
];
const LINKS = ['ready', 'ready', 'connecting', 'down', 'unhealthy'] as const;
const OUTCOMES = [
  'ok',
  'ok',
  'applicationError',
  'unavailable',
  'readTimeout',
  'cancelled',
] as const;

/** A random history of calls, attempts, faults and list changes. Returns how many picks it made. */
function play(rule: object, size: number, seed: number): number {
  const random = seededRandom(seed);
  const oneOf = <T>(values: readonly T[]) => values[Math.floor(random() * values.length)];
  const weights = size > 100 ? [0, 0.5, 1, 1] : oneOf([[1], [0, 1, 1, 3], [0.01, 1, 2, 5000]]);
  const server = (id: number) =>
    serverOf(id, { weight: oneOf(weights), zone: oneOf(['a', 'b', 'c', undefined]) });
  const settings = {
    rule,
    ...oneOf([{}, { zone: 'a' }, { zone: 'a' }, { zone: 'a', zonePolicy: 'only' }]),
    ...oneOf([{}, { activeConnectionsLimit: 2 }]),
    ...oneOf([{}, { slowStart: '2s' }]),
    instanceBreaker: { failures: oneOf([1, 3]), baseEjection: '1s' },
  };
  let servers = Array.from({ length: size }, (_, id) => server(id));
  const world = new SimulatedFleet(settings, servers, seed);
  const open: Lease[] = [];
  let picks = 0;

  const mayUse = ({ listed, weight, zone }: FleetInstance) =>
    listed && weight > 0 && ((settings as any).zonePolicy !== 'only' || zone === 'a');

  function attempt(key: string | undefined, tried: FleetInstance[]): FleetInstance | undefined {
    const connected = world.instances.filter((one) => mayUse(one) && one.link === 'ready');
    const fresh = connected.filter((one) => one.state === 'ready' && !tried.includes(one));
    const chosen = world.pick(key, tried);
    picks++;
    if (!chosen) {
      assert.equal(connected.length, 0, 'it chose none');
      return undefined;
    }
    assert.ok(mayUse(chosen), 'it chose one that is delisted, drained or out of bounds');
    if (chosen.state === 'connecting') {
      assert.ok(world.fleet.selector.rule.sticky, 'only affinity may wait');
      return undefined;
    }
    assert.ok(connected.includes(chosen), `it chose one that is ${chosen.state}`);
    assert.ok(fresh.length === 0 || fresh.includes(chosen), 'it chose one ejected or tried');
    open.push(world.begin(chosen));
    return chosen;
  }

  function call(): void {
    const key = oneOf([undefined, 'no address', keyOf(1), keyOf(Math.floor(random() * 1e4))]);
    const tried: FleetInstance[] = [];
    for (let left = oneOf([1, 1, 2, 3, 6]); left > 0; left--) {
      const chosen = attempt(key, tried);
      if (!chosen) return;
      tried.push(chosen);
      // A retry follows a failure; a hedge leaves the earlier attempt in flight.
      if (random() < 0.5) open.pop()!.settle('unavailable');
    }
  }

  function changeLinks(): void {
    const share = oneOf([0.1, 0.5, 0.99]);
    const zone = oneOf(['a', 'b', 'any', 'any']);
    const hit = world.instances.filter(
      (instance) => (zone === 'any' || instance.zone === zone) && random() < share,
    );
    world.setLinks(hit, oneOf(LINKS));
  }

  function changeList(): void {
    if (size === 0) return world.list([]);
    const others = servers.toSpliced(Math.floor(random() * size), 1);
    const next = server(Math.floor(random() * size * 2));
    if (others.some(({ address }) => address === next.address)) return;
    world.list((servers = others.toSpliced(Math.floor(random() * size), 0, next)));
  }

  function finishCalls(): void {
    world.clock.advance(oneOf([0, 1, 20, 600]));
    for (const lease of open.splice(0, oneOf([1, 4, 20]))) lease.settle(oneOf(OUTCOMES));
  }

  const steps = [call, call, call, call, call, finishCalls, finishCalls, changeLinks, changeList];
  for (let step = 0; step < 100; step++) oneOf(steps)();
  // The selector hides a rule's throw or wrong answer behind a warning.
  assert.deepEqual(world.warnings, []);
  return picks;
}

describe('every rule, with retries, hedges, zones and health', () => {
  for (const rule of RULES) {
    it(`${JSON.stringify(rule)} picks a usable, untried instance while there is one`, () => {
      for (const [size, runs] of [
        [0, 2],
        [1, 10],
        [2, 10],
        [7, 20],
        [40, 5],
        [1000, 2],
      ]) {
        for (let run = 0; run < runs; run++) {
          const seed = size * 100 + run;
          try {
            assert.ok(play(rule, size, seed) > 20);
          } catch (cause) {
            throw new Error(`With ${size} instances and seed ${seed}`, { cause });
          }
        }
      }
    });
  }
});
