/** Names the part of a call that groups it with others, for affinity or a per-key limit. */
export type CallKey = { metadata: string } | { cookie: string } | { field: string };

/** The parts of a call that a key can be read from. */
export interface KeyedCall {
  readonly metadata: { get(name: string): readonly (string | Buffer)[] };
  /** The decoded request. Undefined for a request stream. */
  request(): unknown;
}

interface Long {
  readonly low?: number;
  readonly high?: number;
  readonly unsigned?: boolean;
}

/** The call's value for `key`. An empty value counts as none. */
export function readCallKey(key: CallKey, call: KeyedCall): string | undefined {
  if ('metadata' in key) return asText(call.metadata.get(key.metadata)[0]);
  if ('cookie' in key) return asText(readCookie(call, key.cookie));
  return asText(readField(call.request(), key.field));
}

export function readsRequest(key: CallKey | undefined): boolean {
  return key !== undefined && 'field' in key;
}

function readCookie(call: KeyedCall, name: string): string | undefined {
  for (const header of call.metadata.get('cookie')) {
    for (const pair of header.toString().split(';')) {
      const equals = pair.indexOf('=');
      if (equals > 0 && pair.slice(0, equals).trim() === name) return pair.slice(equals + 1).trim();
    }
  }
  return undefined;
}

function readField(message: unknown, path: string): unknown {
  let value = message;
  for (const name of path.split('.')) {
    if (typeof value !== 'object' || value === null) return undefined;
    // Most generators turn the proto's `user_id` into `userId`.
    value = Reflect.get(value, name in value ? name : camelCase(name));
  }
  return value;
}

function camelCase(name: string): string {
  return name.replace(/_([a-z0-9])/g, (_, letter: string) => letter.toUpperCase());
}

function asText(value: unknown): string | undefined {
  if (typeof value === 'string') return value || undefined;
  if (typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean') {
    return String(value);
  }
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64') || undefined;
  return typeof value === 'object' && value !== null ? longAsText(value) : undefined;
}

/** protobuf.js holds a 64-bit integer as two halves, and accepts them in a plain object too. */
function longAsText({ low, high, unsigned }: Long): string | undefined {
  if (!Number.isInteger(low) || !Number.isInteger(high)) return undefined;
  const upper = unsigned ? high! >>> 0 : high! | 0;
  return String((BigInt(upper) << 32n) + BigInt(low! >>> 0));
}
