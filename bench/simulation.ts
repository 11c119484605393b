/** What one machine cannot host: 1,000 instances, and 200 clients. Seeded, on a virtual clock. */
import { scenariosOf, STANDARD } from './faults/scenarios';
import type { Scenario, Shape } from './faults/scenarios';
import { simulate } from './faults/simulation';
import { percent, printTable, quantile } from './support/report';

const RULES = ['AdaptiveRule', 'RoundRobinRule', 'RandomRule', 'LeastConnectionsRule'];

function compare(title: string, change: Partial<Shape>, clients: number, sick: number): void {
  const shape = { ...STANDARD, ...change };
  const { healthy } = scenariosOf(shape) as { healthy: Scenario };
  const faults = {
    healthy: {},
    slow: { slowdown: 10 },
    hang: { hang: true },
    'fail-fast': { failing: 1 },
  };
  const rows = RULES.map((rule) => {
    const outcomes = Object.values(faults).map((fault) =>
      simulate({ ...healthy, faults: Array(sick).fill(fault) }, shape, { rule, clients }),
    );
    const tails = outcomes.map(({ latencies, succeeded }) => {
      const success =
        succeeded < latencies.length ? ` (${percent(succeeded / latencies.length, 2)})` : '';
      return quantile(latencies, 0.99).toFixed(0) + success;
    });
    return [rule, ...tails, String(outcomes[0].deepestQueue)];
  });
  printTable(
    [`${title}: p99 in ms (success)`, ...Object.keys(faults), 'deepest queue, healthy'],
    rows,
  );
}

export function run(): void {
  compare(
    '1,000 instances, 50 sick, 20,000 calls/s',
    { instances: 1000, rate: 20_000, duration: 15_000 },
    1,
    50,
  );
  compare(
    '200 clients, 20 instances, 1 sick, 2,000 calls/s',
    { instances: 20, rate: 2000, duration: 60_000 },
    200,
    1,
  );
}
