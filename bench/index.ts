import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { STANDARD } from './faults/scenarios';

const text = { type: 'string' } as const;
const shapeFlags = Object.fromEntries(Object.keys(STANDARD).map((key) => [key, text]));
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { ...shapeFlags, scenarios: text, only: text },
});
const { scenarios, only: pattern, ...shapeValues } = values;
const only = pattern === undefined ? undefined : new RegExp(pattern);
const shape = Object.fromEntries(
  Object.entries(shapeValues).map(([key, value]) => [key, Number(value)]),
);

// Each is loaded only when it runs: nice-grpc, for one, patches grpc-js on import.
const SUITES: Record<string, () => unknown> = {
  faults: () =>
    require('./faults').run({ shape, scenarios: scenarios?.split(','), contenders: only }),
  simulation: () => require('./simulation').run(),
  cost: () => require('./cost').runHeadline(only),
  width: () => require('./cost').runWidth(only),
  startup: () => require('./startup').run(),
  rules: () => require('./rules').run(),
  limits: () => require('./limits').run(),
  discovery: () => require('./discovery').run(),
};

async function main(): Promise<void> {
  const names = positionals.length > 0 ? positionals : ['faults', 'simulation', 'cost'];
  const unknown = names.find((name) => !(name in SUITES));
  if (unknown) throw new Error(`No suite "${unknown}" among ${Object.keys(SUITES).join(', ')}`);
  console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}\n`);
  for (const name of names) {
    console.log(`## ${name}\n`);
    await SUITES[name]();
  }
}

void main();
