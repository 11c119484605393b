/** Reads JSON whose shape cannot be trusted. */
import { SourceError } from './source';

const MAX_MEBIBYTES = 32;

/** Refuses a file, a reply or one event of a watch that is too large. */
export function checkSize(bytes: number, what: string): void {
  if (bytes > MAX_MEBIBYTES * 2 ** 20) {
    throw new SourceError(`${what} is larger than ${MAX_MEBIBYTES} MiB`);
  }
}

export function parseReply(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    // The parser's message quotes the reply, and an error page can echo the request's token.
    throw new SourceError('the reply is not JSON');
  }
}

export function valueAt(json: unknown, ...path: string[]): unknown {
  let value = json;
  for (const key of path) {
    if (typeof value !== 'object' || value === null) return undefined;
    value = Reflect.get(value, key);
  }
  return value ?? undefined;
}

/** A number counts as text, and empty text as none. */
export function textAt(json: unknown, ...path: string[]): string | undefined {
  const value = valueAt(json, ...path);
  if (typeof value === 'number') return String(value);
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function listAt(json: unknown, ...path: string[]): unknown[] | undefined {
  const value = valueAt(json, ...path);
  return Array.isArray(value) ? value : undefined;
}
