/** What one decision costs, beside other limiters, and what a million distinct keys cost. */
import Bottleneck from 'bottleneck';
import { RateLimiter } from 'limiter';
import { RateLimiterMemory } from 'rate-limiter-flexible';
import * as v from 'valibot';
import { Admission } from '../src/limits/admission';
import { Limit } from '../src/limits/limit';
import { limitSchema } from '../src/limits/settings';
import { systemClock } from '../src/support/clock';
import { answerParent, Child } from './support/child';
import { percent, printTable, quantile } from './support/report';

/** Says whether one call may go now. */
type Decide = (key?: string) => boolean | Promise<boolean>;

const NEVER_REACHED = 1e9;
const ACCURACY_RATE = 200;
const ROUND_MS = 100;
const KEYS = 1_000_000;

/** The decision as a channel makes it, short of building the status of a refusal. */
function ours(input: object): Decide {
  const settings = v.parse(limitSchema, input);
  const limit = new Limit({ settings, scope: '*', name: 'bench' }, systemClock);
  const route = { method: 's/m', unary: true, readTimeout: Infinity, readTimeoutIsDefault: false };
  const call = { key: '', passed: false, metadata: { get: () => [call.key] }, request() {} };
  const admission = new Admission([limit], [], route, systemClock, {
    proceed: () => void (call.passed = true),
    refuse: () => void (call.passed = false),
    waited() {},
    onEnd: (_, hook) => hook('ok'),
  });
  return (key = '') => {
    call.key = key;
    admission.enter(call, Infinity);
    return call.passed;
  };
}

const passed = (): boolean => true;
const refused = (): boolean => false;

/** Each allows `rate` calls at once, and `rate` more each second. */
const CONTENDERS: Record<string, (rate: number) => Decide> = {
  'grpc-ribbon tokenBucket': (rate) => ours({ type: 'tokenBucket', rate }),
  'grpc-ribbon slidingWindow': (limit) => ours({ type: 'slidingWindow', limit }),
  'limiter tryRemoveTokens'(rate) {
    const limiter = new RateLimiter({ tokensPerInterval: rate, interval: 'second' });
    return () => limiter.tryRemoveTokens(1);
  },
  'limiter removeTokens'(tokensPerInterval) {
    const limiter = new RateLimiter({
      tokensPerInterval,
      interval: 'second',
      fireImmediately: true,
    });
    return () => limiter.removeTokens(1).then((left) => left >= 0);
  },
  'rate-limiter-flexible consume'(points) {
    const limiter = new RateLimiterMemory({ points, duration: 1 });
    return (key = 'all') => limiter.consume(key).then(passed, refused);
  },
  'bottleneck schedule'(reservoir) {
    const refill = { reservoirRefreshAmount: reservoir, reservoirRefreshInterval: 1000 };
    const limiter = new Bottleneck({ reservoir, ...refill });
    return () => limiter.schedule(async () => true);
  },
};

const PER_KEY: Record<string, () => Decide> = {
  'grpc-ribbon tokenBucket': () => ours({ type: 'tokenBucket', rate: 10, per: { metadata: 'k' } }),
  'rate-limiter-flexible consume': () => CONTENDERS['rate-limiter-flexible consume']!(10),
};

/** Makes decisions for a time, `batch` at once, and says how many it made per second. */
async function drive(decide: Decide, milliseconds: number, batch: number): Promise<number> {
  const startedAt = performance.now();
  for (let made = batch; ; made += batch) {
    const pending: Promise<boolean>[] = [];
    for (let index = 0; index < batch; index++) {
      const verdict = decide();
      if (typeof verdict !== 'boolean') pending.push(verdict);
    }
    for (const verdict of pending) await verdict;
    const elapsed = performance.now() - startedAt;
    if (elapsed >= milliseconds) return (made * 1000) / elapsed;
    // Lets the timers of those that refill by timer run.
    await new Promise(setImmediate);
  }
}

/** Nanoseconds per decision, at the batch size that suits the limiter best. */
async function cost(decide: Decide): Promise<number> {
  let best = 0;
  for (const batch of [10, 100, 1000]) {
    const rounds: number[] = [];
    for (let round = 0; round < 5; round++) rounds.push(await drive(decide, ROUND_MS, batch));
    const perSecond = quantile(rounds.slice(2), 0.5);
    // A limiter that queues gains nothing from a longer queue, and would take minutes.
    if (perSecond < best * 1.05) return 1e9 / Math.max(best, perSecond);
    best = perSecond;
  }
  return 1e9 / best;
}

const admitting = (name: string) => cost(CONTENDERS[name]!(NEVER_REACHED));
const refusing = (name: string) => cost(CONTENDERS[name]!(1));

/** The share of its rate that it admits under pressure, once the first burst is over. */
async function accuracy(name: string): Promise<number> {
  const decide = CONTENDERS[name]!(ACCURACY_RATE);
  const times: number[] = [];
  const noting = async (): Promise<boolean> =>
    (await decide()) && times.push(performance.now()) > 0;
  await drive(noting, 4800, 10);
  const from = times[0]! + 1700;
  return times.filter((time) => time >= from && time < from + 3000).length / (3 * ACCURACY_RATE);
}

/** Megabytes that the heap has grown by after a tenth of the keys, and after all. */
async function heap(name: string): Promise<number[]> {
  const decide = PER_KEY[name]!();
  const used = (): number => (gc!(), process.memoryUsage().heapUsed / 2 ** 20);
  const before = used();
  const growth: number[] = [];
  for (let key = 1; key <= KEYS; key++) {
    await decide(`user-${key}`);
    if (key % 1000 === 0) await new Promise(setImmediate);
    if (key === KEYS / 10 || key === KEYS) growth.push(used() - before);
  }
  return growth;
}

const MEASURES = { admitting, refusing, accuracy, heap };

/** Each measurement has a process of its own, so that none inherits another's compiled code. */
async function measure<Reply>(what: keyof typeof MEASURES, name: string): Promise<Reply> {
  const child = new Child(__filename);
  return child.ask<Reply>({ what, name }).finally(() => child.kill());
}

export async function run(): Promise<void> {
  const rows: string[][] = [];
  for (const name of Object.keys(CONTENDERS)) {
    const time = async (what: 'admitting' | 'refusing') =>
      Math.round(await measure<number>(what, name)).toLocaleString('en');
    const toAdmit = await time('admitting');
    const toRefuse = name.startsWith('bottleneck') ? 'queues' : await time('refusing');
    rows.push([name, toAdmit, toRefuse, percent(await measure('accuracy', name))]);
  }
  printTable(['Limiter', 'ns to admit', 'ns to refuse', `Admitted of ${ACCURACY_RATE}/s`], rows);

  const heaps: string[][] = [];
  for (const name of Object.keys(PER_KEY)) {
    heaps.push([name, ...(await measure<number[]>('heap', name)).map((each) => each.toFixed(1))]);
  }
  printTable(['Heap growth, MB', '100,000 keys', '1,000,000 keys'], heaps);
}

if (require.main === module) {
  if (process.send) answerParent(({ what, name }) => MEASURES[what as keyof typeof MEASURES](name));
  else void run();
}
