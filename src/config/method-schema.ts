/** `methodConfig[]`: how a call is made. Defaults that entries inherit are in `merge.ts`. */
import * as v from 'valibot';
import { breakerSchema, limitSchema } from '../limits/settings';
import { key, requiredKey } from '../support/key';
import { count, duration, positiveDuration, positiveNumber } from '../support/values';
import { statusCodes } from './status-codes';

export const DEFAULT_BACKOFF = { initial: 25, max: 1000, multiplier: 2 };
export const DEFAULT_BUDGET = { ratio: 0.2, minPerSecond: 10 };
const DEFAULT_HEDGE = { maxAttempts: 2, maxExtraLoad: 0.1 };

const amount = v.pipe(v.number(), v.minValue(0), v.finite());
const attempts = v.pipe(count, v.minValue(2, 'expected 2 or more: the first attempt counts'));

/** Protobuf's JSON may write an integer as a string. */
const protoCount = v.pipe(
  v.union([count, v.pipe(v.string(), v.digits('expected a whole number'))]),
  v.transform(Number),
  count,
);
const protoAttempts = requiredKey(v.pipe(protoCount, attempts), 'The first included.');

/** grpc-js's own `ServiceConfig` type holds a timeout in this form. */
const secondsAndNanos = v.pipe(
  v.strictObject({
    seconds: key(protoCount, 'Whole seconds. Default 0.', 0),
    nanos: key(count, 'Nanoseconds. Default 0.', 0),
  }),
  v.transform(({ seconds, nanos }) => seconds * 1000 + nanos / 1e6),
);

const retryBackoff = v.pipe(
  v.strictObject({
    initial: key(duration, 'The first wait. Default 25ms.', DEFAULT_BACKOFF.initial),
    max: key(duration, 'The longest wait. Default 1s, or `initial` if that is longer.'),
    multiplier: key(positiveNumber, 'Growth per wait. Default 2.', DEFAULT_BACKOFF.multiplier),
  }),
  v.transform((given) => ({
    ...given,
    max: given.max ?? Math.max(DEFAULT_BACKOFF.max, given.initial),
  })),
  v.check(({ initial, max }) => initial <= max, 'max is below initial (25ms unless set)'),
);

const retryBudget = v.strictObject({
  ratio: key(amount, 'Retries per call. Default 0.2.', DEFAULT_BUDGET.ratio),
  minPerSecond: key(
    amount,
    'Retries per second that are always allowed. Default 10.',
    DEFAULT_BUDGET.minPerSecond,
  ),
});

const hedge = v.strictObject({
  delay: key(duration, 'Wait before each further attempt. Default: from recent latencies.'),
  maxAttempts: key(attempts, 'The first included. Default 2.', DEFAULT_HEDGE.maxAttempts),
  maxExtraLoad: key(positiveNumber, 'Hedges per call. Default 0.1.', DEFAULT_HEDGE.maxExtraLoad),
});

/** An object of options, `true` for their defaults, or `false` for off. */
function switchable<Schema extends v.GenericSchema<object, object>>(options: Schema) {
  return v.pipe(
    v.union([v.boolean(), options], 'expected an object of options, or false'),
    v.transform((value): v.InferOutput<Schema> | false =>
      typeof value === 'object' ? value : value && v.parse(options, {}),
    ),
  );
}

export const callPolicySchema = v.strictObject({
  readTimeout: key(duration, 'Per attempt; 0 is none. Default 5s, for calls with no deadline.'),
  maxAutoRetries: key(count, 'Retries on the same instance, for each instance. Default 0.'),
  maxAutoRetriesNextServer: key(count, 'Moves to another instance. Default 1.'),
  idempotent: key(v.boolean(), 'Whether a call may run twice. Default: from the proto.'),
  okToRetryOnAllOperations: key(v.boolean(), 'Treat every method as idempotent. Default false.'),
  retryableStatusCodes: key(statusCodes, 'Codes to retry. Default ["UNAVAILABLE"].'),
  retryBackoff: key(retryBackoff, 'The wait before an instance that the call has tried.'),
  retryBudget: key(
    switchable(retryBudget),
    'Caps retries over the last 10 s; false is no cap. Default on.',
  ),
  hedge: key(
    switchable(hedge),
    'Race a slow idempotent unary call on another instance. Default off.',
  ),
  limits: key(v.array(limitSchema), 'Each is one counter for all methods of this entry.'),
  breakers: key(v.array(breakerSchema), 'Each is one breaker for all methods of this entry.'),
});

const retryPolicy = v.strictObject({
  maxAttempts: protoAttempts,
  initialBackoff: requiredKey(positiveDuration, 'The first wait.'),
  maxBackoff: requiredKey(positiveDuration, 'The longest wait.'),
  backoffMultiplier: requiredKey(positiveNumber, 'Growth per wait.'),
  retryableStatusCodes: requiredKey(
    v.pipe(statusCodes, v.nonEmpty('expected at least one status code')),
    'The only codes to retry.',
  ),
});

const hedgingPolicy = v.strictObject({
  maxAttempts: protoAttempts,
  hedgingDelay: key(duration, 'Wait before each further attempt. Default 0.', 0),
  nonFatalStatusCodes: key(statusCodes, 'Codes that do not end the call. Default none.', []),
});

const namePart = v.pipe(
  v.string(),
  v.regex(
    /^[^\s/*]*$/,
    'expected a bare name, as in { "service": "shop.Stock", "method": "Get" }; leave it out to match all',
  ),
);

const methodName = v.pipe(
  v.strictObject({
    service: key(namePart, 'With its package: shop.Stock. Default: every service.', ''),
    method: key(namePart, 'As the proto spells it: Get. Default: every method.', ''),
  }),
  v.check(({ service, method }) => service !== '' || method === '', 'a method needs its service'),
);

export const methodEntrySchema = v.strictObject({
  name: key(v.array(methodName), 'The methods that this entry is for; [{}] is all of them.', []),
  timeout: key(v.union([duration, secondsAndNanos]), 'For the whole call. Default none.'),
  waitForReady: key(v.boolean(), 'Wait for a connection until the deadline. Default false.'),
  maxRequestMessageBytes: key(
    protoCount,
    "The largest message to send, in bytes. Default: the channel's limit.",
  ),
  maxResponseMessageBytes: key(
    protoCount,
    "The largest message to accept, in bytes. Default: the channel's limit.",
  ),
  retryPolicy: key(retryPolicy, "gRPC's retry policy. It retries idempotent methods only."),
  hedgingPolicy: key(hedgingPolicy, "gRPC's hedging policy. It declares the methods idempotent."),
  ribbon: key(callPolicySchema, 'Merged key by key: every method, the service, the method.'),
});

export type CallPolicy = v.InferOutput<typeof callPolicySchema>;
export type MethodEntry = v.InferOutput<typeof methodEntrySchema>;
