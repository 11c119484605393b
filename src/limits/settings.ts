/** The config keys of `limits` and `breakers`. */
import * as v from 'valibot';
import type { CallKey } from '../support/call-key';
import { key, requiredKey } from '../support/key';
import {
  callKey,
  count,
  duration,
  positiveCount,
  positiveDuration,
  positiveNumber,
  ratio,
  text,
} from '../support/values';

const MOST_BUCKETS = 1000;
const MOST_KEYS = 10_000_000;
export const DEFAULT_MAX_KEYS = 10_000;

function defaulted<Schema extends v.GenericSchema>(
  schema: Schema,
  value: v.InferInput<Schema> & (string | number | boolean),
  description: string,
) {
  return key(schema, `${description} Default: ${value}.`, value);
}

const name = key(
  text,
  'Shown in refusals, spans, metrics and the snapshot. Default: a generated one.',
);
const rate = requiredKey(positiveNumber, 'Calls per second.');
const window = defaulted(positiveDuration, '1s', 'The time over which calls are counted.');
const maxWait = defaulted(duration, 0, 'How long a call may queue before it is refused.');
const shared = defaulted(v.boolean(), false, 'Count in Redis, across all processes.');
const nonNegative = v.pipe(v.number(), v.minValue(0), v.finite());

function keyed(figure: v.GenericSchema<number>) {
  return {
    name,
    per: key(
      callKey,
      'Keep one counter per value of this key. Calls without it pass. Default: one counter.',
    ),
    overrides: key(
      v.record(text, figure),
      'The rate or limit for single values of `per`. Default: none.',
    ),
    maxKeys: key(
      v.pipe(positiveCount, v.maxValue(MOST_KEYS)),
      `How many values of \`per\` are remembered. Default: ${DEFAULT_MAX_KEYS}.`,
    ),
  };
}

const limitShapes = v.variant('type', [
  v.strictObject({
    type: v.literal('tokenBucket'),
    rate,
    burst: key(
      v.pipe(v.number(), v.minValue(1), v.finite()),
      "Tokens that the bucket holds. Default: a second's worth, at least 1.",
    ),
    initialTokens: key(nonNegative, 'Tokens at the start. Default: a full bucket.'),
    maxWait,
    warmUp: key(
      positiveDuration,
      'Space calls evenly, and climb to `rate` over this time. Default: none.',
    ),
    shared,
    ...keyed(nonNegative),
  }),
  v.strictObject({
    type: v.literal('fixedWindow'),
    limit: requiredKey(count, 'Calls per window.'),
    window,
    shared,
    ...keyed(count),
  }),
  v.strictObject({
    type: v.literal('slidingWindow'),
    limit: requiredKey(count, 'Calls per window.'),
    window,
    buckets: defaulted(
      v.pipe(positiveCount, v.maxValue(MOST_BUCKETS)),
      10,
      'The steps in which the window moves.',
    ),
    shared,
    ...keyed(count),
  }),
  v.strictObject({
    type: v.literal('leakyBucket'),
    rate,
    capacity: requiredKey(count, 'Calls that may queue.'),
    shared,
    ...keyed(nonNegative),
  }),
  v.strictObject({
    type: v.literal('concurrency'),
    limit: requiredKey(count, 'Calls in flight.'),
    maxWait,
    ...keyed(count),
  }),
  v.strictObject({
    type: v.literal('adaptiveConcurrency'),
    name,
    min: key(positiveCount, 'The limit never falls below this. Default: 4, or `max` if less.'),
    max: key(positiveCount, 'Calls in flight never exceed this. Default: no bound.'),
  }),
  v.strictObject({
    type: v.literal('related'),
    name,
    method: requiredKey(
      v.pipe(v.string(), v.regex(/^\/?[^/\s]+\/[^/\s]+$/, 'expected a method: "shop.Stock/Take"')),
      'The method to give way to, such as shop.Stock/Take.',
    ),
    limit: requiredKey(count, 'Calls are refused once that method reaches this figure.'),
    metric: defaulted(
      v.picklist(['rate', 'concurrency']),
      'rate',
      "That method's calls per second, or its calls in flight.",
    ),
  }),
  v.strictObject({
    type: v.literal('system'),
    name,
    maxCpu: key(
      ratio,
      "The share in use, from 0 to 1, of the container's or host's CPU. Default: no bound.",
    ),
    maxLoad: key(
      nonNegative,
      'The one-minute load average above which queueing is refused. Default: no bound.',
    ),
    maxEventLoopDelay: key(
      positiveDuration,
      'The worst event-loop delay in the last second. Default: no bound.',
    ),
    maxLatency: key(
      positiveDuration,
      'The mean duration of unary calls in the last second. Default: no bound.',
    ),
    maxConcurrency: key(count, 'Calls in flight. Default: no bound.'),
    maxRate: key(count, 'Calls per second. Default: no bound.'),
  }),
]);

export type LimitSettings = v.InferOutput<typeof limitShapes>;
export type SettingsOf<Type> = Extract<LimitSettings, { type: Type }>;

const breakerShape = v.strictObject({
  name,
  strategy: requiredKey(v.picklist(['errorRatio', 'errorCount', 'slowRatio']), 'What is measured.'),
  threshold: requiredKey(nonNegative, 'It opens above this share (0 to 1) or number of calls.'),
  slowCall: key(positiveDuration, 'For slowRatio: a call that takes longer is slow.'),
  minCalls: defaulted(positiveCount, 5, 'Calls that must end in a window before it can open.'),
  window,
  openFor: defaulted(positiveDuration, '10s', 'How long it refuses calls before it tries one.'),
});

export type BreakerSettings = v.InferOutput<typeof breakerShape>;

/** A key that does not fit with the others, and why. */
type Conflict = [key: string | undefined, problem: string] | undefined;

function limitConflict(limit: LimitSettings): Conflict {
  for (const key of ['overrides', 'maxKeys']) {
    if (Reflect.get(limit, key) !== undefined && !keyOf(limit)) {
      return [key, 'it has no effect without "per"'];
    }
  }
  if (limit.type === 'tokenBucket') return bucketConflict(limit);
  if (limit.type === 'adaptiveConcurrency' && (limit.min ?? 0) > (limit.max ?? Infinity)) {
    return ['min', `expected at most "max" (${limit.max})`];
  }
  const isThreshold = ([key, value]: [string, unknown]): boolean =>
    key.startsWith('max') && value !== undefined;
  if (limit.type === 'system' && !Object.entries(limit).some(isThreshold)) {
    const keys = 'maxCpu, maxLoad, maxEventLoopDelay, maxLatency, maxConcurrency or maxRate';
    return [undefined, `a system limit needs at least one of ${keys}`];
  }
  return undefined;
}

function bucketConflict(bucket: SettingsOf<'tokenBucket'>): Conflict {
  if (bucket.warmUp !== undefined) {
    if (bucket.shared) return ['shared', 'a bucket with "warmUp" cannot be shared'];
    const unused = (['burst', 'initialTokens'] as const).find((key) => bucket[key] !== undefined);
    return unused && [unused, 'it has no effect with "warmUp", which spaces all calls evenly'];
  }
  const burst = burstOf(bucket);
  const overfull = (bucket.initialTokens ?? 0) > burst;
  return overfull ? ['initialTokens', `expected at most "burst" (${burst})`] : undefined;
}

function breakerConflict({ strategy, threshold, slowCall }: BreakerSettings): Conflict {
  if (strategy === 'slowRatio' && slowCall === undefined) {
    return [undefined, 'a slowRatio breaker needs "slowCall", such as "500ms"'];
  }
  if (strategy !== 'slowRatio' && slowCall !== undefined) {
    return ['slowCall', 'it has no effect unless "strategy" is "slowRatio"'];
  }
  if (strategy === 'errorCount' || threshold <= 1) return undefined;
  return ['threshold', 'expected a share from 0 to 1'];
}

function withoutConflict<Settings extends Record<string, unknown>>(
  find: (settings: Settings) => Conflict,
): v.RawCheckAction<Settings> {
  return v.rawCheck(({ dataset, addIssue }) => {
    const conflict = dataset.typed && !dataset.issues && find(dataset.value);
    if (!conflict) return;
    const [key, message] = conflict;
    if (key === undefined) return addIssue({ message });
    const [input, value] = [dataset.value, dataset.value[key]];
    addIssue({
      message,
      input: value,
      path: [{ type: 'object', origin: 'value', input, key, value }],
    });
  });
}

export function burstOf(bucket: { rate: number; burst?: number | undefined }): number {
  return bucket.burst ?? Math.max(1, bucket.rate);
}

export function keyOf(limit: LimitSettings): CallKey | undefined {
  return 'per' in limit ? limit.per : undefined;
}

export const limitSchema = v.pipe(limitShapes, withoutConflict(limitConflict));
export const breakerSchema = v.pipe(breakerShape, withoutConflict(breakerConflict));
