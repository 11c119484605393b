import * as v from 'valibot';
import { text } from '../support/values';
import { formatAddress, parseAddress, splitAddresses } from './address';
import { MAX_SERVERS, weightSchema } from './server-list';
import { valueOrError } from './source';
import type { DiscoverySettings } from './sources';

export { discoverySchema } from './sources';
export type { DiscoverySettings } from './sources';

/** One entry of `listOfServers`, with its address in canonical form. */
export interface ListedServer {
  address: string;
  weight: number;
  zone?: string;
}

export interface SourceSettings {
  listOfServers?: ListedServer[];
  discovery?: DiscoverySettings;
  /** Milliseconds. */
  serverListRefreshInterval: number;
}

const entrySchema = v.union(
  [
    v.string(),
    v.strictObject({
      address: v.pipe(v.string(), v.description('host:port, [v6]:port or unix:path.')),
      weight: v.optional(
        v.pipe(weightSchema, v.description('Its share of the calls; 0 drains it. Default: 1.')),
        1,
      ),
      zone: v.optional(v.pipe(text, v.description('The zone that it runs in. Default: none.'))),
    }),
  ],
  'expected "host:port" or { "address", "weight", "zone" }',
);

/** An address that is listed twice counts once, unless the two entries disagree. */
export const listOfServersSchema = v.pipe(
  v.union(
    [v.string(), v.array(entrySchema)],
    'expected a list of servers, or one comma-separated string',
  ),
  v.rawTransform(({ dataset: { value: input }, addIssue, NEVER }): ListedServer[] => {
    const entries = typeof input === 'string' ? splitAddresses(input) : input;
    if (entries.length === 0 || entries.length > MAX_SERVERS) {
      addIssue({ message: `expected from 1 to ${MAX_SERVERS} servers` });
      return NEVER;
    }
    const servers = new Map<string, ListedServer>();
    for (const [key, value] of entries.entries()) {
      const message = addServer(servers, value);
      if (message === undefined) continue;
      const item = { type: 'array', origin: 'value', input: entries, key, value } as const;
      addIssue({ message, input: value, path: typeof input === 'string' ? undefined : [item] });
      return NEVER;
    }
    return [...servers.values()];
  }),
);

/** Returns the problem, if there is one. */
function addServer(
  servers: Map<string, ListedServer>,
  entry: string | ListedServer,
): string | undefined {
  const server: ListedServer = typeof entry === 'string' ? { address: entry, weight: 1 } : entry;
  const socket = valueOrError(() => parseAddress(server.address));
  if (socket instanceof Error) return socket.message;
  const address = formatAddress(socket);
  const earlier = servers.get(address);
  if (earlier && (earlier.weight !== server.weight || earlier.zone !== server.zone)) {
    return `${address} is listed twice, with different weights or zones`;
  }
  servers.set(address, { ...server, address });
  return undefined;
}
