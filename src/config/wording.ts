/** Puts the user's paths and values into messages, without secrets or terminal control codes. */

export type Path = readonly (string | number)[];

const LONGEST_VALUE = 80;
const SECRET_KEY = /(token|password|secret|url|^overrides)$/i;

/** `methodConfig[0].ribbon.readTimeout` */
export function formatPath(path: Path): string {
  const steps = path.map((step, index) => {
    if (typeof step === 'number') return `[${step}]`;
    // The keys of `overrides` are call-key values: user ids, API keys.
    if (String(path[index - 1]).toLowerCase() === 'overrides') return '.*';
    return /^[\w$-]{1,80}$/.test(step) ? `.${step}` : `[${quote(step)}]`;
  });
  return steps.join('').replace(/^\./, '');
}

/** Describes the value at `path`. What a list or an object holds is never shown. */
export function describeValue(value: unknown, path: Path = []): string {
  if (Array.isArray(value)) return value.length === 0 ? 'an empty list' : 'a list';
  if (isRecord(value)) return 'an object';
  if (value === null || value === undefined) return String(value);
  const isSecret = path.some((step) => SECRET_KEY.test(String(step)));
  if (typeof value === 'string' && !isSecret) return quote(value);
  if ((typeof value === 'number' || typeof value === 'boolean') && !isSecret) return String(value);
  return `a ${typeof value === 'object' ? tagOf(value) : typeof value}`;
}

export function quote(text: string): string {
  const safe = withoutCredentials(text);
  const short = safe.length > LONGEST_VALUE ? `${safe.slice(0, LONGEST_VALUE)}...` : safe;
  return printable(JSON.stringify(short));
}

/** Works on text that is no valid URL too, since that is the kind that errors show. */
function withoutCredentials(text: string): string {
  const scheme = /^\w{1,20}:\/\//.exec(text)?.[0] ?? '';
  const at = text.lastIndexOf('@');
  const mayHavePassword = at > 0 && text.lastIndexOf(':', at) >= 0;
  const rest = mayHavePassword ? `${scheme}***${text.slice(at)}` : text;
  return rest.replace(/\?.+/s, '?***');
}

/** Escapes invisible characters in the way of JSON, so that JSON text keeps its meaning. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\u2028\u2029]/gu, (character) =>
    character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  );
}

/** A plain object: not a list, nor a Buffer, Map or Promise. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return tagOf(value) === 'Object';
}

function tagOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice('[object '.length, -1);
}
