import * as v from 'valibot';
import type { RuleInput, RuleSchema, RuleSettings, RuleType } from './rule-type';

const RIBBON_PACKAGE = /^com\.netflix\.loadbalancer\./i;
const SHAPE_HELP = 'expected the name of a rule, or { "name": NAME } with its options';

/** Reads a rule's name, in any letter case, or `{ name, ...options }`. */
export function schemaOf(
  types: ReadonlyMap<string, RuleType>,
  customNames: readonly string[],
): RuleSchema {
  const names = [...new Set([...customNames, ...types.keys()])];
  const canonical = (name: string): string => canonicalName(name, names);
  const anyRule: RuleSchema = v.lazy((input) => {
    if (typeof input === 'string') return byName;
    return hasName(input) ? byObject : eitherShape;
  });

  const withOptions: v.GenericSchema<RuleSettings> = v.variant(
    'name',
    names.map((name) =>
      customNames.includes(name)
        ? v.looseObject({ name: v.literal(name) })
        : v.strictObject({ name: v.literal(name), ...types.get(name)?.options?.(anyRule) }),
    ),
  );
  const byName: RuleSchema = v.pipe(
    v.string(),
    v.transform(canonical),
    v.picklist(names),
    v.transform((name): RuleSettings => ({ name })),
    withOptions,
  );
  const byObject: RuleSchema = v.pipe(
    v.looseObject({ name: v.string() }),
    v.transform((rule): RuleSettings => ({ ...rule, name: canonical(rule.name) })),
    withOptions,
  );
  // It words the error for any other input, and is what the JSON Schema shows.
  const eitherShape: v.GenericSchema<RuleInput, never> = v.pipe(
    v.union([v.picklist(names), withOptions], SHAPE_HELP),
    v.transform((rule): unknown => rule),
    v.never(SHAPE_HELP),
  );
  return anyRule;
}

/** An unknown name comes back without Ribbon's package, so that a near miss can be suggested. */
function canonicalName(written: string, names: readonly string[]): string {
  if (names.includes(written)) return written;
  const short = written.trim().replace(RIBBON_PACKAGE, '');
  return names.find((name) => name.toLowerCase() === short.toLowerCase()) ?? short;
}

function hasName(input: unknown): input is RuleSettings {
  return typeof input === 'object' && input !== null && 'name' in input;
}
