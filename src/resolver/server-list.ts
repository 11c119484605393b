/** Checks what a source answered. Nothing about it is taken on trust. */
import * as v from 'valibot';
import type { Server } from '../support/server';
import { count } from '../support/values';
import { formatAddress, parseAddress, splitAddresses } from './address';
import { SourceError, quote, reasonOf, valueOrError } from './source';

export const MAX_SERVERS = 50_000;
const MAX_WEIGHT = 1_000_000;
const WEIGHT_HELP = `expected a number from 0 to ${MAX_WEIGHT}`;

export const weightSchema = v.pipe(
  v.number(WEIGHT_HELP),
  v.minValue(0, WEIGHT_HELP),
  v.maxValue(MAX_WEIGHT, WEIGHT_HELP),
);

interface ServerList {
  /** Their host names are not resolved yet. */
  readonly servers: readonly Server[];
  /** What was left out, and why. */
  readonly problems: ReadonlySet<string>;
}

/**
 * Keeps the first of equal addresses. Throws if there are entries but none can be used. A server
 * that is as it was `before` stays the same object, which spares every later step its work.
 */
export function readServerList(answer: unknown, before: readonly Server[] = []): ServerList {
  const entries: unknown = typeof answer === 'string' ? splitAddresses(answer) : answer;
  if (!Array.isArray(entries)) {
    throw new SourceError('expected a list of servers, such as ["10.0.0.1:50051"]');
  }
  if (entries.length > MAX_SERVERS) {
    throw new SourceError(`the list has more than ${MAX_SERVERS} entries`);
  }
  const servers = new Map<string, Server>();
  const problems = new Set<string>();
  const known = new Map<unknown, Server>();
  for (const server of before) known.set(server.address, server);
  for (const entry of entries) {
    const server =
      entry instanceof Error ? entry : valueOrError(() => readEntry(entry, known, problems));
    if (server instanceof Error) problems.add(reasonOf(server));
    else if (!servers.has(server.address)) servers.set(server.address, server);
  }
  if (servers.size === 0 && problems.size > 0) {
    throw new SourceError(`no entry can be used: ${summarize([...problems])}`);
  }
  return { servers: [...servers.values()], problems };
}

export function summarize(problems: readonly string[]): string {
  const shown = problems.slice(0, 3).join('; ');
  return problems.length > 3 ? `${shown}; and ${problems.length - 3} more` : shown;
}

const KEYS = ['address', 'weight', 'zone', 'priority', 'alternateAddress'] as const;
const KEYS_BY_LOWER_CASE = new Map(KEYS.map((key) => [key.toLowerCase(), key]));
type Fields = Partial<Record<(typeof KEYS)[number], unknown>>;

function readEntry(
  entry: unknown,
  known: ReadonlyMap<unknown, Server>,
  problems: Set<string>,
): Server {
  const {
    address,
    weight = 1,
    zone = '',
    priority = 0,
    alternateAddress = '',
  } = readFields(entry, problems);
  const old = known.get(address);
  if (
    old &&
    old.weight === weight &&
    (old.zone ?? '') === zone &&
    (old.priority ?? 0) === priority &&
    (old.sockets[1] ? formatAddress(old.sockets[1]) : '') === alternateAddress
  ) {
    return old;
  }
  if (typeof address !== 'string') {
    throw new SourceError('an entry is neither "host:port" nor an object with an "address"');
  }
  if (!v.is(weightSchema, weight)) {
    throw new SourceError(`the weight of ${quote(address)} is wrong: ${WEIGHT_HELP}`);
  }
  if (typeof zone !== 'string') throw new SourceError(`the zone of ${quote(address)} is not text`);
  if (!v.is(count, priority)) {
    throw new SourceError(`the priority of ${quote(address)} is not a whole number from 0`);
  }
  if (typeof alternateAddress !== 'string') {
    throw new SourceError(`the alternateAddress of ${quote(address)} is not text`);
  }
  const socket = parseAddress(address);
  const sockets = [socket];
  if (alternateAddress !== '') sockets.push(parseAddress(alternateAddress));
  return {
    address: formatAddress(socket),
    sockets,
    weight,
    ...(zone !== '' && { zone }),
    ...(priority > 0 && { priority }),
  };
}

function readFields(entry: unknown, problems: Set<string>): Fields {
  if (typeof entry !== 'object' || entry === null || Array.isArray(entry))
    return { address: entry };
  const fields: Fields = {};
  for (const name of Object.keys(entry)) {
    const key = KEYS_BY_LOWER_CASE.get(name.toLowerCase());
    if (key) fields[key] = readValue(key, Reflect.get(entry, name));
    else problems.add(reasonOf(`${quote(name)} is not a key: use address, weight or zone`));
  }
  return fields;
}

/** Templates quote numbers, and leave a zone such as 1 unquoted. */
function readValue(key: keyof Fields, value: unknown): unknown {
  if (key === 'zone' && typeof value === 'number') return String(value);
  const isNumeric = key === 'weight' || key === 'priority';
  if (isNumeric && typeof value === 'string' && /^\d+(?:\.\d+)?$/.test(value)) return Number(value);
  return value ?? undefined;
}
