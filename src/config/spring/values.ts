/** Reads a property's text as the kind of value that its key takes. */
import type * as v from 'valibot';
import { ConfigError } from '../../support/config-error';
import { count, duration } from '../../support/values';
import { validate } from '../validate';
import { quote } from '../wording';
import { problemAt } from './property';
import type { Property } from './property';

/** Checks `value` as the service config would, but blames the property. */
export function checked<Schema extends v.GenericSchema>(
  property: Property,
  schema: Schema,
  value: unknown,
): v.InferOutput<Schema> {
  try {
    return validate(schema, value, []);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const problem = error.message.slice(error.path === '' ? 0 : error.path.length + 2);
    throw problemAt(
      property,
      problem === 'is required'
        ? `it needs ${quote(error.path)}; name it in the converted config instead`
        : problem,
    );
  }
}

const INTEGER = /^[-+]?\d[\d_]{0,17}$/;

export function integerOf(property: Property): number {
  if (INTEGER.test(property.value)) return Number(property.value.replaceAll('_', ''));
  throw unexpected(property, 'a whole number');
}

export function countOf(property: Property): number {
  return checked(property, count, integerOf(property));
}

/** Java takes 0 and -1 for no time limit; both come back as 0. */
export function millisecondsOf(property: Property): number {
  if (/^[\d.]+\s*m?s$/i.test(property.value)) return checked(property, duration, property.value);
  if (!INTEGER.test(property.value)) throw unexpected(property, 'a whole number of milliseconds');
  const milliseconds = integerOf(property);
  // A shell's `${NAME:-500}` is minus 500 to Spring, and would turn the limit off.
  if (milliseconds < -1)
    throw unexpected(property, '-1 or more (a default is written ${NAME:500})');
  return Math.max(0, milliseconds);
}

export function booleanOf(property: Property): boolean {
  if (/^(true|yes|on|1)$/i.test(property.value)) return true;
  if (/^(false|no|off|0)$/i.test(property.value)) return false;
  throw unexpected(property, 'true or false');
}

function unexpected(property: Property, expected: string): Error {
  return problemAt(property, `expected ${expected}, got ${quote(property.value)}`);
}

/** Reads a property that may be absent. */
export function read<T>(property: Property | undefined, as: (found: Property) => T): T | undefined {
  return property && as(property);
}
