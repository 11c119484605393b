import { isIP } from 'node:net';
import * as v from 'valibot';
import { joinHostPort } from '../address';
import { grpcPortIn } from '../grpc-port';
import { StatusError, getJson, registryUrl, urlUnder } from '../http';
import { listAt, textAt, valueAt } from '../json';
import { SourceError, reasonOf } from '../source';
import type { DiscoveredServer, DiscoveredServers, Source, SourceContext } from '../source';

/** Per URL. Short, so that a frozen server leaves time to ask the next. */
const TIMEOUT_MS = 4000;

const ADVICE = {
  401: 'give the user and password in the URL',
  403: 'the registry is still starting, or refuses this user',
  404: 'the application is not registered, or the URL lacks its /eureka path',
};

export const eurekaSchema = v.strictObject({
  type: v.literal('eureka'),
  url: v.pipe(
    v.union([v.string(), v.array(v.string())], 'expected a URL or a list of URLs'),
    v.description('Such as http://user:password@host:8761/eureka; a list, or comma-separated.'),
    // A comma that no URL follows belongs to a password.
    v.transform((urls) => [urls].flat().flatMap((url) => url.split(/,(?=\s*(?:https?:|$))/i))),
    v.filterItems((url) => url.trim() !== ''),
    v.array(registryUrl),
    v.nonEmpty('expected at least one URL'),
  ),
  preferIpAddress: v.optional(
    v.pipe(
      v.boolean(),
      v.description("Dial an instance's ipAddr rather than look up its hostName. Default: true."),
    ),
    true,
  ),
});

export function eurekaSource(
  settings: v.InferOutput<typeof eurekaSchema>,
  { clock }: SourceContext,
): Source {
  // The first is the one that answered last.
  let bases = settings.url;
  let hasSeenApplication = false;
  return {
    async discover(serviceName, { signal }) {
      const errors: unknown[] = [];
      for (const base of bases) {
        signal.throwIfAborted();
        const url = urlUnder(base, 'apps', serviceName.toUpperCase());
        try {
          const reply = await getJson({
            url,
            headers: { 'accept-encoding': 'gzip' },
            advice: ADVICE,
            timeoutMs: TIMEOUT_MS,
            clock,
            signal,
          });
          const servers = readEurekaReply(reply.json, settings.preferIpAddress);
          hasSeenApplication = true;
          return servers;
        } catch (error) {
          errors.push(error);
          bases = [...bases.filter((other) => other !== base), base];
        }
      }
      // Eureka forgets an application along with its last instance. But one server's word is not
      // enough: it may have a wrong URL or an empty registry, while the one that knows is down.
      const isUnknown = errors.every(
        (error) => error instanceof StatusError && error.status === 404,
      );
      if (isUnknown && hasSeenApplication) return [];
      throw new SourceError(errors.map(reasonOf).join('; '));
    },
  };
}

export function readEurekaReply(json: unknown, preferIpAddress: boolean): DiscoveredServers {
  const listed = valueAt(json, 'application', 'instance');
  if (typeof listed !== 'object') throw new SourceError('the reply is not a Eureka application');
  // Old servers send a lone instance without the list around it.
  const instances = listAt(listed) ?? [listed];
  return instances.flatMap((instance) => readInstance(instance, preferIpAddress) ?? []);
}

function readInstance(instance: unknown, preferIp: boolean): DiscoveredServer | Error | undefined {
  const status = textAt(instance, 'status');
  if (status === undefined) return new SourceError('an instance has no status');
  if (status.toUpperCase() !== 'UP') return undefined;
  const host = hostOf(instance, preferIp);
  const port =
    grpcPortIn(valueAt(instance, 'metadata')) ??
    enabledPort(valueAt(instance, 'port')) ??
    enabledPort(valueAt(instance, 'securePort'));
  if (!host || !port) return new SourceError('an instance has no address or no port');
  return {
    address: joinHostPort(host, port),
    weight: Number(textAt(instance, 'metadata', 'weight') ?? 1),
    zone:
      textAt(instance, 'metadata', 'zone') ??
      textAt(instance, 'dataCenterInfo', 'metadata', 'availability-zone'),
  };
}

function hostOf(instance: unknown, preferIp: boolean): string | undefined {
  const hostName = textAt(instance, 'hostName') ?? '';
  // An IP address as the host name was put there on purpose.
  if (isIP(hostName)) return hostName;
  const name = hostName.replace(/:\d{1,5}$/, '');
  const ip = textAt(instance, 'ipAddr');
  return preferIp && !isIP(name) ? (ip ?? name) : name || ip;
}

function enabledPort(port: unknown): string | undefined {
  const enabled = valueAt(port, '@enabled');
  return enabled === 'false' || enabled === false ? undefined : textAt(port, '$');
}
