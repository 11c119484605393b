/** The kinds of value that config keys share. */
import * as v from 'valibot';
import { requiredKey } from './key';

const DURATION = /^\s*(\d+(?:\.\d*)?|\.\d+)\s*(ms|s)\s*$/i;
const DURATION_HELP = 'expected a duration such as "0.5s", "500ms" or a number of milliseconds';

function toMilliseconds(value: string | number): number {
  if (typeof value === 'number') return value;
  const [, amount, unit] = DURATION.exec(value) ?? [];
  // Shifting the exponent keeps "1.1s" exactly 1100.
  return Number(unit?.toLowerCase() === 's' ? `${amount}e3` : amount);
}

/** Read as milliseconds. */
export const duration = v.pipe(
  v.union(
    [
      v.pipe(v.string(), v.regex(DURATION, DURATION_HELP)),
      v.pipe(v.number(), v.minValue(0, DURATION_HELP)),
    ],
    DURATION_HELP,
  ),
  v.transform(toMilliseconds),
  v.finite(DURATION_HELP),
);

export const positiveDuration = v.pipe(duration, v.gtValue(0, 'expected a duration above 0'));

export const count = v.pipe(v.number(), v.integer(), v.minValue(0));
export const positiveCount = v.pipe(v.number(), v.integer(), v.minValue(1));
export const positiveNumber = v.pipe(v.number(), v.gtValue(0), v.finite());
export const ratio = v.pipe(v.number(), v.minValue(0), v.maxValue(1));
export const text = v.pipe(v.string(), v.nonEmpty());

export const callKey = v.union(
  [
    v.strictObject({ metadata: requiredKey(text, 'The name of a metadata entry.') }),
    v.strictObject({ cookie: requiredKey(text, 'The name of a cookie in the `cookie` metadata.') }),
    v.strictObject({ field: requiredKey(text, 'The path of a field of the request: user.id.') }),
  ],
  'expected { "metadata": NAME }, { "cookie": NAME } or { "field": PATH }',
);
