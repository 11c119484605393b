/** Times each rule's pick and list update, through the real fleet and selector. */
import { systemClock } from '../src/support/clock';
import {
  EVERY_RULE,
  keyOf,
  selectionOf,
  serverOf,
  SimulatedFleet,
} from '../test/rules/simulated-fleet';
import { seededRandom } from '../test/support/random';

const SIZES = [10, 1000];
const ROUNDS = 5;
const ROUND_MS = 20;

/** Microseconds per step, in the median round. */
function time(step: (index: number) => void, batch: number): number {
  let index = 0;
  const rounds = Array.from({ length: ROUNDS + 2 }, () => {
    const [began, first] = [performance.now(), index];
    do for (let left = batch; left > 0; left--) step(index++);
    while (performance.now() - began < ROUND_MS);
    return ((performance.now() - began) * 1000) / (index - first);
  });
  // The first two rounds warm the compiler up.
  return rounds.slice(2).sort((one, other) => one - other)[ROUNDS >> 1];
}

function measure(rule: object, size: number) {
  const random = seededRandom();
  const servers = Array.from({ length: size + 1 }, (_, id) =>
    serverOf(id, { weight: 1 + (id % 2), zone: 'abc'[id % 3] }),
  );
  const lists = [servers.slice(0, -1), servers.slice(1)];
  const world = new SimulatedFleet({ rule }, lists[0], 1, systemClock);
  // An idle instance would let several rules stop looking early.
  for (const instance of world.instances) {
    instance.latency = 15 + 10 * random();
    instance.activeCalls = 1 + Math.floor(3 * random());
  }
  const { fleet } = world;
  const selections = Array.from({ length: 1024 }, (_, id) => selectionOf(keyOf(id)));
  const pick = (index: number) => fleet.selector.select(selections[index & 1023]);
  // A change is paid for in part by the next pick, so that is timed with it.
  return {
    pick: time(pick, 200),
    flap: time((index) => {
      fleet.setLink(fleet.instances[1], index % 2 === 0 ? 'down' : 'ready');
      pick(index);
    }, 2),
    update: time((index) => {
      fleet.setServers(lists[(index + 1) % 2]);
      fleet.setLink(fleet.instances.at(index % 2 === 0 ? -1 : 0)!, 'ready');
      pick(index);
    }, 2),
  };
}

export function run(): void {
  const kinds = { pick: 'Pick', flap: 'Connection flap', update: 'List update' } as const;
  const row = (cells: string[]) => console.log(`| ${cells.join(' | ')} |`);
  const columns = Object.values(kinds).flatMap((kind) => SIZES.map((size) => `${kind}, ${size}`));
  console.log('Microseconds, by number of instances. Weights are 1 and 2; no instance is idle.');
  console.log('A flap or update changes one instance, and includes the next pick.\n');
  row(['Rule', ...columns]);
  row(['---', ...columns.map(() => '---:')]);
  for (const rule of EVERY_RULE) {
    const results = SIZES.map((size) => measure(rule, size));
    const figures = (Object.keys(kinds) as (keyof typeof kinds)[]).flatMap((kind) =>
      results.map((result) => result[kind].toFixed(result[kind] < 10 ? 2 : 0)),
    );
    row([rule.name, ...figures]);
  }
}

if (require.main === module) run();
