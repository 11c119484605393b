import type { SrvRecord } from 'node:dns';
import { Resolver } from 'node:dns/promises';
import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import * as v from 'valibot';
import { formatAddress, isHostName, joinHostPort, parseAddress } from '../address';
import { splitFamilies } from '../ip-families';
import { SourceError, valueOrError } from '../source';
import type { DiscoveredServers, Lookup, Source } from '../source';
import { systemLookup } from '../system-lookup';

const QUERY_OPTIONS = { timeout: 1000, tries: 2 };
/** To SRV a weight of 0 means "rarely", and to the balancer "never". */
const RARELY = 0.01;

export const dnsSchema = v.pipe(
  v.strictObject({
    type: v.literal('dns'),
    name: v.optional(
      v.pipe(
        v.string(),
        v.description('The name to look up. Default: the service name in the target.'),
        v.check(isHostName, 'expected a DNS name, with no port'),
      ),
    ),
    record: v.optional(
      v.pipe(
        v.picklist(['A', 'SRV', 'a', 'srv'], 'expected "A" (which includes AAAA) or "SRV"'),
        v.description('A (which includes AAAA) or SRV. Default: A.'),
        v.transform((record) => record.toUpperCase()),
      ),
      'A',
    ),
    port: v.optional(
      v.pipe(
        v.number(),
        v.integer(),
        v.minValue(1),
        v.maxValue(65_535),
        v.description('The port of every server. Required with A records.'),
      ),
    ),
    servers: v.optional(
      v.pipe(
        v.array(v.pipe(v.string(), v.check(isNameServer, 'expected an IP address or ip:port'))),
        v.nonEmpty('expected at least one DNS server'),
        v.description("The DNS servers to ask, as ip or ip:port. Default: the system's."),
      ),
    ),
  }),
  v.forward(
    v.check(({ record, port }) => record !== 'A' || port !== undefined, 'A records need a port'),
    ['port'],
  ),
  v.forward(
    v.check(
      ({ record, port }) => record !== 'SRV' || port === undefined,
      'SRV records carry their own ports; remove this key',
    ),
    ['port'],
  ),
);

function isNameServer(text: string): boolean {
  if (isIP(text)) return true;
  const socket = valueOrError(() => parseAddress(text));
  return 'host' in socket && isIP(socket.host) !== 0;
}

export function dnsSource(settings: v.InferOutput<typeof dnsSchema>): Source {
  const { name, port } = settings;
  const servers = settings.servers?.map((ip) => (isIP(ip) ? ip : formatAddress(parseAddress(ip))));
  const lookup = servers ? lookupAt(servers) : systemLookup();
  return {
    lookup,
    async discover(serviceName, { signal }) {
      const host = name ?? serviceName;
      if (port !== undefined) return readAddresses(await lookup(host, signal), port);
      // Node applies the search domains to address lookups only.
      const conf = servers ? '' : await readFile('/etc/resolv.conf', 'utf8').catch(() => '');
      return readSrv(await findSrv(resolverFor(servers, signal), namesToTry(host, conf), signal));
    },
  };
}

function resolverFor(servers: string[] | undefined, signal: AbortSignal): Resolver {
  const resolver = new Resolver(QUERY_OPTIONS);
  if (servers) resolver.setServers(servers);
  signal.addEventListener('abort', () => resolver.cancel());
  return resolver;
}

function lookupAt(servers: string[]): Lookup {
  return async (name, signal) => {
    const resolver = resolverFor(servers, signal);
    const [v4, v6] = await Promise.allSettled([resolver.resolve4(name), resolver.resolve6(name)]);
    const found = [v4, v6].flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
    // A lost A answer must not move a fleet to IPv6. A lost AAAA answer is common, and harmless.
    if (v4.status === 'rejected' && (found.length === 0 || !isAbsent(v4.reason))) throw v4.reason;
    return found;
  };
}

async function findSrv(
  resolver: Resolver,
  names: string[],
  signal: AbortSignal,
): Promise<SrvRecord[]> {
  for (const name of names) {
    signal.throwIfAborted();
    try {
      return await resolver.resolveSrv(name);
    } catch (error) {
      if (!isAbsent(error)) throw error;
    }
  }
  throw new SourceError(`there is no SRV record for ${names.join(' or ')}`);
}

function isAbsent(error: unknown): boolean {
  const code = error instanceof Error && 'code' in error ? error.code : undefined;
  return code === 'ENOTFOUND' || code === 'ENODATA';
}

/** The order that resolv.conf(5) gives. */
export function namesToTry(name: string, resolvConf: string): string[] {
  if (name.endsWith('.')) return [name];
  let domains: string[] = [];
  let ndots = 1;
  for (const line of resolvConf.split('\n')) {
    const [keyword, ...words] = line.trim().split(/\s+/);
    if (keyword === 'search' || keyword === 'domain') domains = words.filter(isHostName);
    if (keyword === 'options') ndots = Number(/\bndots:(\d+)/.exec(line)?.[1] ?? ndots);
  }
  const searched = domains.map((domain) => `${name}.${domain}`);
  return name.split('.').length > ndots ? [name, ...searched] : [...searched, name];
}

/** Even a lone instance goes by its IP address, so that it keeps its connection when others join. */
function readAddresses(ips: readonly string[], port: number): DiscoveredServers {
  const { counted, alternates } = splitFamilies(ips);
  const alternateAddress = alternates[0] && joinHostPort(alternates[0], port);
  return counted.map((ip) => ({ address: joinHostPort(ip, port), alternateAddress }));
}

/** Gives host names: the feed resolves and refreshes those of every source. */
export function readSrv(records: readonly SrvRecord[]): DiscoveredServers {
  // The root as a target says that the service is not offered.
  const offered = records.filter(({ name }) => name !== '' && name !== '.');
  const weighted = new Set(
    offered.filter(({ weight }) => weight > 0).map(({ priority }) => priority),
  );
  // Sorted, so that a target that is listed twice keeps its best priority.
  return offered
    .sort((a, b) => a.priority - b.priority)
    .map(({ name, port, weight, priority }) => ({
      address: joinHostPort(name, port),
      weight: weighted.has(priority) ? weight || RARELY : 1,
      priority,
    }));
}
