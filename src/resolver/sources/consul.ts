import * as v from 'valibot';
import { text } from '../../support/values';
import { joinHostPort } from '../address';
import { grpcPortIn } from '../grpc-port';
import { getJson, registryUrl, urlUnder } from '../http';
import { listAt, textAt, valueAt } from '../json';
import { pause } from '../pause';
import { SourceError } from '../source';
import type { DiscoveredServer, DiscoveredServers, Source, SourceContext } from '../source';

/** With the sixteenth that Consul adds, this stays under the idle limit of common proxies. */
const WAIT_SECONDS = 50;
const TIMEOUT_MS = 60_000;
/** A busy service answers every blocking query at once. */
const MIN_QUERY_GAP_MS = 200;

const TOKEN_ADVICE = 'the token must be valid, with service:read and node:read';
const ADVICE = {
  403: TOKEN_ADVICE,
  500: 'the cluster may have no leader, or no path to the datacenter',
};

export const consulSchema = v.strictObject({
  type: v.literal('consul'),
  url: v.optional(
    v.pipe(registryUrl, v.description('The Consul agent. Default: http://127.0.0.1:8500.')),
    'http://127.0.0.1:8500',
  ),
  token: v.optional(
    v.pipe(
      v.string('expected a string'),
      v.description('An ACL token that may read the service and its nodes. Default: none.'),
      v.trim(),
      v.regex(/^[!-~]*$/, 'expected printable ASCII with no spaces'),
    ),
  ),
  tag: v.optional(v.pipe(text, v.description('Only instances with this tag. Default: all.'))),
  datacenter: v.optional(v.pipe(text, v.description("The datacenter. Default: the agent's."))),
});

export function consulSource(
  settings: v.InferOutput<typeof consulSchema>,
  { clock }: SourceContext,
): Source {
  const { token, tag, datacenter } = settings;
  const headers = token ? { 'x-consul-token': token } : undefined;
  return {
    async *discover(serviceName, { signal }) {
      const url = urlUnder(settings.url, 'v1', 'health', 'service', serviceName);
      if (tag) url.searchParams.set('tag', tag);
      if (datacenter) url.searchParams.set('dc', datacenter);
      let index = 0;
      for (;;) {
        const nextQueryAt = clock.now() + MIN_QUERY_GAP_MS;
        const reply = await getJson({
          url,
          headers,
          advice: ADVICE,
          timeoutMs: TIMEOUT_MS,
          clock,
          signal,
        });
        const isFiltered = reply.headers['x-consul-results-filtered-by-acls'] === 'true';
        if (isFiltered && listAt(reply.json)?.length === 0) {
          throw new SourceError(`ACLs hide every instance: ${TOKEN_ADVICE}`);
        }
        yield readConsulReply(reply.json);
        const latest = Number(reply.headers['x-consul-index']);
        // Behind a proxy that drops the header nothing can block, so the feed polls instead.
        if (!Number.isSafeInteger(latest)) return;
        // An index that went backwards belongs to a new history, and 0 would not block.
        const next = Math.max(latest, 1);
        index = next < index ? 0 : next;
        url.searchParams.set('index', String(index));
        url.searchParams.set('wait', `${WAIT_SECONDS}s`);
        await pause(nextQueryAt - clock.now(), clock, signal);
      }
    },
  };
}

export function readConsulReply(json: unknown): DiscoveredServers {
  const entries = listAt(json);
  if (!entries) throw new SourceError('the reply is not a list of service instances');
  return entries.flatMap((entry) => readInstance(entry) ?? []);
}

function readInstance(entry: unknown): DiscoveredServer | Error | undefined {
  const statuses = (listAt(entry, 'Checks') ?? []).map((check) => textAt(check, 'Status'));
  if (statuses.some((status) => status !== 'passing' && status !== 'warning')) return undefined;
  const service = valueAt(entry, 'Service');
  const host = textAt(service, 'Address') ?? textAt(entry, 'Node', 'Address');
  const tags = readTags(service);
  const port = grpcPortIn(valueAt(service, 'Meta')) ?? grpcPortIn(tags) ?? textAt(service, 'Port');
  if (!host || !port) return new SourceError('an instance has no address or no port');
  const health = statuses.includes('warning') ? 'Warning' : 'Passing';
  return {
    address: joinHostPort(host, port),
    weight: Number(textAt(service, 'Weights', health) ?? 1),
    zone:
      textAt(service, 'Meta', 'zone') ??
      textAt(tags, 'zone') ??
      textAt(entry, 'Node', 'Meta', 'zone'),
  };
}

/** The Spring Cloud versions that had Ribbon register their metadata as key=value tags. */
function readTags(service: unknown): unknown {
  const tags = (listAt(service, 'Tags') ?? []).filter((tag) => typeof tag === 'string');
  return Object.fromEntries(tags.map((tag) => tag.split('=', 2)));
}
