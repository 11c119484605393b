/** JSON text with what `JSON.parse` leaves out: positions, and keys that stand twice. */
import { ConfigError } from '../support/config-error';
import { checkDepth, MAX_TEXT_LENGTH } from './bounds';
import { fold } from './spelling';
import { formatPath, quote } from './wording';
import type { Path } from './wording';

export function parseJson(input: string): unknown {
  if (input.length > MAX_TEXT_LENGTH) {
    throw new ConfigError('', `the config is longer than ${MAX_TEXT_LENGTH} characters`);
  }
  const text = input.replace(/^\uFEFF/, '');
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw syntaxError(text);
  }
  visitMembers(text, (path, _, repeated) => {
    if (repeated) throw new ConfigError(formatPath(path), 'stands twice; keep one');
  });
  return value;
}

/** `LINE:COLUMN` of the member at an error's path in valid JSON, or of its nearest parent. */
export function locate(text: string, errorPath: string): string {
  const wanted = fold(errorPath);
  let found = 0;
  visitMembers(text, (path, offset) => {
    const here = fold(formatPath(path));
    if (wanted.startsWith(here) && /^($|[.[])/.test(wanted.slice(here.length))) found = offset;
  });
  return positionOf(text, found);
}

/** Text that is not JSON. */
export class JsonSyntaxError extends ConfigError {
  constructor(
    /** `LINE:COLUMN` */
    readonly position: string,
    readonly problem: string,
  ) {
    super('', `not valid JSON at line ${position.replace(':', ', column ')}: ${problem}`);
  }
}

/** V8's message quotes the text, which may hold a token, and often gives no position. */
function syntaxError(text: string): ConfigError {
  if (text.trim() === '') return new ConfigError('', 'the config is empty; the least is {}');
  if (/^[^{}\n]+\.(json|ya?ml|properties)$/i.test(text)) {
    return new ConfigError(
      '',
      "expected the config itself, not a file's name; read the file first",
    );
  }
  let [good, bad] = [0, text.length + 1];
  while (bad - good > 1) {
    const middle = (good + bad) >>> 1;
    if (couldContinue(text.slice(0, middle))) good = middle;
    else bad = middle;
  }
  return new JsonSyntaxError(positionOf(text, good), syntaxCause(text, good));
}

function couldContinue(start: string): boolean {
  try {
    JSON.parse(start);
    return true;
  } catch (error) {
    const message = String(error);
    const position = /JSON at position (\d+)/.exec(message)?.[1];
    return message.endsWith('end of JSON input') || Number(position) >= start.length;
  }
}

function syntaxCause(text: string, offset: number): string {
  const found = text[offset];
  if (found === undefined) return 'it ends too early';
  if (found === '/' || found === '#') return 'JSON has no comments';
  if (/[\]}]/.test(found) && text.slice(0, offset).trimEnd().endsWith(',')) {
    return `remove the comma before ${found}`;
  }
  if (text[offset - 1] === '\\') return 'write a backslash as \\\\';
  return `unexpected ${quote(found)}${/['“”]/.test(found) ? '; use straight double quotes' : ''}`;
}

function positionOf(text: string, offset: number): string {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  return `${lines.length}:${lines.at(-1)!.length + 1}`;
}

/** Calls `visit` for each key and list item of valid JSON, in order. */
function visitMembers(
  text: string,
  visit: (path: Path, offset: number, repeated: boolean) => void,
): void {
  const path: (string | number)[] = [];
  const keysSoFar: (Set<string> | undefined)[] = [];
  let startsMember = false;
  // A pattern that steps over escapes itself would overflow the stack on a long string.
  const unescaped = text.replace(/\\./g, '__');
  for (const match of unescaped.matchAll(/"[^"]*"|[{}[\],]|[\w.+-]+/g)) {
    const token = text.slice(match.index, match.index + match[0].length);
    if (token === '}' || token === ']') {
      keysSoFar.pop();
      path.pop();
    } else if (startsMember) {
      const keys = keysSoFar.at(-1);
      const step = keys ? String(JSON.parse(token)) : Number(path.at(-1)) + 1;
      path[path.length - 1] = step;
      visit(path, match.index, keys?.has(String(step)) ?? false);
      keys?.add(String(step));
    }
    startsMember = token === '{' || token === '[' || token === ',';
    if (token === '{' || token === '[') {
      keysSoFar.push(token === '{' ? new Set() : undefined);
      checkDepth(path.push(-1), '');
    }
  }
}
