/** What the package costs on a healthy fleet, as ratios to bare grpc-js in the same run. */
import { EVERY_RULE } from '../../test/rules/simulated-fleet';
import { Child } from '../support/child';
import { geometricMean, printTable, quantile } from '../support/report';
import type { Setup, Work } from './client-process';

type Variant = Omit<Setup, 'addresses'>;

interface Case {
  name: string;
  ours: Variant;
  work?: Partial<Work>;
  instances?: number;
  /** Fresh processes this many times: two of the same code can differ by 3%. */
  repeats?: number;
}

const USUAL: Work = { shape: 'unary', count: 1000, bytes: 100, inFlight: 16, methods: 1 };
const MB = 1 << 20;
const ample = { rate: 1e6 };
const policy = { maxAutoRetries: 1, limits: [{ type: 'tokenBucket', ...ample }] };
const ours: Variant = { through: 'ribbon', policy };
const limited = (name: string, limit: object): Case => ({
  name,
  ours: { through: 'ribbon', policy: { limits: [limit] } },
});

const HEADLINE: Case[] = [
  { name: 'Bare against itself (the noise)', ours: { through: 'bare' }, repeats: 5 },
  { name: 'Unary: deadline, retries, token bucket', ours, repeats: 5 },
  {
    name: 'The same, traced, against instrumentation-grpc',
    ours: { ...ours, tracing: 'sdk' },
    repeats: 5,
  },
  { name: 'Unary, 1 MB', ours, work: { bytes: MB, count: 40, inFlight: 4 }, repeats: 3 },
  ...(['download', 'upload', 'two-way'] as const).flatMap((shape) => [
    { name: `Stream, ${shape}, 100 B`, ours, work: { shape, count: 5000 }, repeats: 3 },
    { name: `Stream, ${shape}, 1 MB`, ours, work: { shape, count: 40, bytes: MB }, repeats: 3 },
  ]),
];

const SIZES: Omit<Case, 'ours'>[] = [
  { name: '16 in flight' },
  { name: '1 in flight', work: { inFlight: 1, count: 500 } },
  { name: '10,000 in flight', work: { inFlight: 10_000, count: 10_000 }, repeats: 3 },
  { name: '4 MB', work: { bytes: 4 * MB, count: 8, inFlight: 2 } },
  { name: '1,000 instances', instances: 1000 },
  { name: '2,000 methods', work: { methods: 2000, count: 2000 } },
];

const WIDTH: Case[] = [
  ...(['ribbon', 'nice-grpc', 'register'] as const).flatMap((through) =>
    SIZES.map((size) => ({ ...size, name: `${through}: ${size.name}`, ours: { through, policy } })),
  ),
  ...EVERY_RULE.map((rule) => ({
    name: rule.name,
    ours: { through: 'ribbon' as const, balancer: { rule } },
  })),
  limited('tokenBucket per key', { type: 'tokenBucket', ...ample, per: { metadata: 'x-user' } }),
  limited('tokenBucket per field', { type: 'tokenBucket', ...ample, per: { field: 'id' } }),
  limited('fixedWindow', { type: 'fixedWindow', limit: 1e6 }),
  limited('slidingWindow', { type: 'slidingWindow', limit: 1e6 }),
  limited('leakyBucket', { type: 'leakyBucket', ...ample, capacity: 1000 }),
  limited('concurrency', { type: 'concurrency', limit: 1000 }),
  limited('adaptiveConcurrency', { type: 'adaptiveConcurrency' }),
  limited('related', { type: 'related', method: 'ribbon.test.Echo/Write', limit: 10 }),
  limited('system', { type: 'system', maxRate: 1e6, maxEventLoopDelay: '10s' }),
  {
    name: 'breaker',
    ours: { through: 'ribbon', policy: { breakers: [{ strategy: 'errorRatio', threshold: 0.5 }] } },
  },
  {
    name: 'hedge (its extra attempts included)',
    ours: { through: 'ribbon', policy: { hedge: {} } },
  },
];

function baselineOf({ through, tracing }: Variant): Variant {
  return {
    through: through === 'nice-grpc' ? 'bare nice-grpc' : 'bare',
    tracing: tracing && 'instrumentation',
  };
}

/** The two take turns, so that a slow spell of the machine falls on both. */
async function compare(
  { ours, work: change, instances = 3 }: Case,
  rounds: number,
): Promise<number[]> {
  const work = { ...USUAL, ...change };
  const server = new Child(require.resolve('./echo-process'));
  const clients = [0, 1].map(() => new Child(require.resolve('./client-process')));
  try {
    const addresses = await server.ask<string[]>({ instances });
    const setups = [baselineOf(ours), ours].map((variant) => ({ ...variant, addresses }));
    const warmUp = { ...work, count: work.count * (work.count > 5000 ? 1 : 8) };
    for (const side of [0, 1]) await clients[side].ask({ setup: setups[side], work: warmUp });
    const pairs: { cpu: number; rate: number }[][] = [];
    for (let round = 0; round < rounds; round++) {
      const pair: { cpu: number; rate: number }[] = [];
      for (const side of round % 2 ? [0, 1] : [1, 0])
        pair[side] = await clients[side].ask({ work });
      pairs.push(pair);
    }
    // Sums, not medians: garbage collection comes in bursts, and is part of the cost.
    const total = (side: number, figure: 'cpu' | 'rate') =>
      pairs.reduce((sum, pair) => sum + pair[side][figure], 0);
    const bare = quantile(
      pairs.map((pair) => pair[0].cpu),
      0.5,
    );
    return [bare, total(1, 'cpu') / total(0, 'cpu'), total(1, 'rate') / total(0, 'rate')];
  } finally {
    await Promise.all([server, ...clients].map((child) => child.kill()));
  }
}

async function table(cases: Case[], rounds: number, only?: RegExp): Promise<void> {
  const rows: string[][] = [];
  for (const one of cases.filter(({ name }) => only?.test(name) ?? true)) {
    const runs: number[][] = [];
    while (runs.length < (one.repeats ?? 1))
      runs.push(await compare(one, (one.work?.count ?? 0) > 5000 ? rounds / 4 : rounds));
    const figure = (digits: number, column: number) =>
      geometricMean(runs.map((run) => run[column])).toFixed(digits);
    rows.push([one.name, ...[0, 2, 2].map(figure)]);
    console.error(rows.at(-1)!.join(', '));
  }
  printTable(['Case', 'Bare CPU, µs per call or message', 'CPU ratio', 'Throughput ratio'], rows);
}

export const runHeadline = (only?: RegExp) => table(HEADLINE, 40, only);
export const runWidth = (only?: RegExp) => table(WIDTH, 12, only);
