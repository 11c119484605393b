/** Real servers under faults, with the peers in the same run. */
import { writeFileSync } from 'node:fs';
import { fromRoot } from '../../test/support/paths';
import { geometricMean, mean, percent, printTable, quantile } from '../support/report';
import { drawChart } from './chart';
import { CONTENDERS } from './contenders';
import { FAULT_SET, scenariosOf, STANDARD } from './scenarios';
import type { Outcome, Shape } from './scenarios';
import { Arena } from './trial';

const NAMES = Object.keys(CONTENDERS);
const [MAIN, LIMITED, WEIGHTED] = [NAMES.slice(0, -2), ...NAMES.slice(-2)] as [
  string[],
  string,
  string,
];

/** Who runs a scenario, where that is not every main contender. */
const ENTRANTS: Record<string, string[]> = {
  healthy: [...MAIN, LIMITED],
  overload: [...MAIN, LIMITED],
  'all-slower': ['grpc-ribbon', LIMITED],
  saturating: ['round_robin', 'grpc-ribbon', WEIGHTED],
};

export interface FaultOptions {
  shape: Partial<Shape>;
  scenarios?: string[];
  contenders?: RegExp;
}

const p99 = ({ latencies }: Outcome) => quantile(latencies, 0.99);
const success = ({ succeeded, latencies }: Outcome) => succeeded / latencies.length;

export async function run(options: FaultOptions): Promise<void> {
  const shape = { ...STANDARD, ...options.shape };
  const all = scenariosOf(shape);
  const scenarios = options.scenarios ?? Object.keys(all);
  const results = new Map<string, Map<string, Outcome>>(NAMES.map((name) => [name, new Map()]));
  const arena = new Arena();
  try {
    // Unmeasured, so that the first contender does not pay for the compiler's warm-up.
    await arena.trial(CONTENDERS['grpc-ribbon'], all.healthy, { ...shape, duration: 1000 });
    for (const scenario of scenarios) {
      if (!all[scenario])
        throw new Error(`No scenario "${scenario}" among ${Object.keys(all).join(', ')}`);
      for (const name of ENTRANTS[scenario] ?? MAIN) {
        if (options.contenders && !options.contenders.test(name)) continue;
        const outcome = await arena.trial(CONTENDERS[name], all[scenario], shape);
        results.get(name)!.set(scenario, outcome);
        console.error(
          `${scenario}, ${name}: p99 ${p99(outcome).toFixed(0)} ms, ${percent(success(outcome), 2)} succeeded`,
        );
      }
    }
  } finally {
    await arena.close();
  }
  report(results, scenarios, shape);
  if (!options.scenarios && !options.contenders && Object.keys(options.shape).length === 0)
    chart(results, shape);
}

type Results = Map<string, Map<string, Outcome>>;

/** The best p99 that any contender reaches on a healthy fleet without hedging. */
function floorOf(results: Results): number {
  const plain = [...results].filter(([name]) => !name.includes('hedg'));
  return Math.min(
    ...plain.flatMap(([, outcomes]) =>
      outcomes.has('healthy') ? [p99(outcomes.get('healthy')!)] : [],
    ),
  );
}

function report(results: Results, scenarios: string[], shape: Shape): void {
  const table = (
    title: string,
    columns: string[],
    cell: (outcome: Outcome) => string,
    extra?: (outcomes: Map<string, Outcome>) => string,
  ) => {
    const shown = columns.filter((scenario) => scenarios.includes(scenario));
    const rows = [...results]
      .filter(([, outcomes]) => shown.some((scenario) => outcomes.has(scenario)))
      .map(([name, outcomes]) => [
        name,
        ...shown.map((scenario) => (outcomes.has(scenario) ? cell(outcomes.get(scenario)!) : '')),
        ...(extra ? [extra(outcomes)] : []),
      ]);
    if (rows.length > 0) printTable([title, ...shown, ...(extra ? ['mean of the six'] : [])], rows);
  };
  const tail = (outcome: Outcome) =>
    p99(outcome).toFixed(0) + (success(outcome) < 1 ? ` (${percent(success(outcome), 2)})` : '');
  const ofSix = (outcomes: Map<string, Outcome>) =>
    FAULT_SET.every((scenario) => outcomes.has(scenario))
      ? geometricMean(FAULT_SET.map((scenario) => p99(outcomes.get(scenario)!))).toFixed(0)
      : '';
  console.log(`${JSON.stringify(shape)}\nThe floor is ${floorOf(results).toFixed(1)} ms.\n`);
  table('p99 in ms (success, if not 100%)', ['healthy', ...FAULT_SET], tail, ofSix);
  table(
    'p99 in ms (success, if not 100%)',
    ['one-3x-slow', 'flaky', 'brownout', 'all-slower'],
    tail,
  );
  table('Attempts per call', ['healthy', ...FAULT_SET, 'brownout'], ({ attempts, latencies }) =>
    (attempts / latencies.length).toFixed(2),
  );
  // The overload scenario offers one and a half times the capacity.
  table('Goodput, of capacity', ['overload'], (outcome) => percent(success(outcome) * 1.5, 0));
  table('Mean latency in ms', ['saturating'], ({ latencies }) => mean(latencies).toFixed(1));
}

function chart(results: Results, { deadline }: Shape): void {
  const rows = MAIN.map((label) => ({
    label,
    ours: label.startsWith('grpc-ribbon'),
    values: FAULT_SET.map((scenario) => p99(results.get(label)!.get(scenario)!)),
  }));
  writeFileSync(
    fromRoot('docs/faults.svg'),
    drawChart(FAULT_SET, rows, floorOf(results), deadline),
  );
}
