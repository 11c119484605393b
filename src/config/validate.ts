/** Runs a schema, and words its first complaint. */
import * as v from 'valibot';
import { ConfigError } from '../support/config-error';
import { respell } from './respell';
import { closest } from './spelling';
import { describeValue, formatPath, isRecord } from './wording';
import type { Path } from './wording';

type Issue = v.BaseIssue<unknown>;

export function validate<Schema extends v.GenericSchema>(
  schema: Schema,
  input: unknown,
  warnings: string[],
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, respell(schema, input, warnings), {
    abortEarly: true,
    message: (issue) => `expected ${expectation(issue)}`,
  });
  if (result.success) return result.output;
  throw toError(result.issues[0], []);
}

function toError(issue: Issue, parent: Path): ConfigError {
  const steps = (issue.path ?? []).map(({ key }) => (typeof key === 'number' ? key : String(key)));
  const path = [...parent, ...steps];
  // Of a union's options, the one that got past the value's type knows best what is wrong.
  const telling = issue.issues?.filter(gotPastType) ?? [];
  if (telling.length === 1) return toError(telling[0]!, path);

  const where = formatPath(path);
  if (issue.expected === 'never') return new ConfigError(where, 'unknown key');
  if (issue.input === undefined && typeof path.at(-1) === 'string') {
    const choices = issue.type === 'variant' ? `; ${issue.message}` : '';
    return new ConfigError(where, `is required${choices}`);
  }
  const fix = wordFix(issue, path);
  if (fix) return new ConfigError(where, `unknown value ${describeValue(issue.input)}; ${fix}`);
  // Any other message is a sentence of its own about the value.
  const wantsValue = issue.message.startsWith('expected');
  const isAboutWhole = isRecord(issue.input) && issue.kind !== 'schema';
  const got = wantsValue && !isAboutWhole ? `, got ${describeValue(issue.input, path)}` : '';
  return new ConfigError(where, `${issue.message}${got}`);
}

/** For a string that is none of the fixed words that may stand there. */
function wordFix(issue: Issue, path: Path): string | undefined {
  const words = Array.from(issue.expected?.matchAll(/"([^"]*)"/g) ?? [], (match) => match[1]!);
  if (issue.kind !== 'schema' || typeof issue.input !== 'string' || words.length === 0) return;
  const isRule = /(\.rule|\.subRule)(\.name)?$/.test(formatPath(path));
  const likely = closest(issue.input, words) ?? closest(`${issue.input}Rule`, words, 0);
  if (likely) return `did you mean ${likely}?`;
  const ownRule = isRule ? '; a rule of your own goes in options.rules' : '';
  return `expected one of ${words.join(', ')}${ownRule}`;
}

function gotPastType(issue: Issue): boolean {
  return issue.path !== undefined || issue.kind !== 'schema' || !!issue.issues?.some(gotPastType);
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'a string',
  number: 'a number',
  boolean: 'true or false',
  Array: 'a list',
  Object: 'an object',
};

/** valibot's own messages quote the value, which may be a secret. */
function expectation({ type, expected, requirement }: Issue): string {
  switch (type) {
    case 'integer':
    case 'safe_integer':
      return 'a whole number';
    case 'finite':
      return 'a finite number';
    case 'non_empty':
      return 'a value that is not empty';
    case 'min_value':
      return `${String(requirement)} or more`;
    case 'max_value':
      return `${String(requirement)} or less`;
    case 'gt_value':
      return `more than ${String(requirement)}`;
    default:
      return (expected ?? `a valid ${type}`)
        .replace(/^\((.*)\)$/, '$1')
        .split(' | ')
        .map((name) => TYPE_NAMES[name] ?? name)
        .join(' or ');
  }
}
