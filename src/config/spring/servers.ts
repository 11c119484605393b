/** Where the servers come from: `listOfServers`, or Eureka. */
import { discoverySchema, listOfServersSchema } from '../../resolver/settings';
import { eurekaZones } from './balancer';
import type { ClientSettings } from './client-settings';
import { problemAt, splitList } from './property';
import type { Property } from './property';
import type { Settings } from './settings';
import { booleanOf, checked, read } from './values';

type Source = { listOfServers?: string[]; discovery?: { type: 'eureka'; url: string } };

const EUREKA_SWITCHES = ['eureka.client.enabled', 'spring.cloud.discovery.enabled'];

export function serverSourceOf(client: ClientSettings): Source {
  const usesEureka = eurekaChoice(client);
  const list = client.get('listOfServers');
  if (list && usesEureka !== true) {
    if (usesEureka === undefined && mentionsEureka(client.settings)) {
      client.remark(list, 'used in place of Eureka; set ribbon.eureka.enabled=true for Eureka');
    }
    return { listOfServers: addressesOf(list, client) };
  }
  const url = usesEureka === false ? undefined : eurekaUrl(client.settings);
  if (url) {
    if (list) client.remark(list, 'left out, as Eureka is switched on');
    if (url.value.includes('@')) client.remark(url, 'the config now holds its password');
    const discovery = { type: 'eureka', url: url.value } as const;
    checked(url, discoverySchema, discovery);
    return { discovery };
  }
  if (list) return { listOfServers: addressesOf(list, client) };
  client.note('no server source: add listOfServers or discovery, or use a dns: target');
  return {};
}

/** Undefined when the files do not say. */
function eurekaChoice(client: ClientSettings): boolean | undefined {
  const listClass = client.get('NIWSServerListClassName');
  if (listClass?.value.endsWith('ConfigurationBasedServerList')) return false;
  if (listClass?.value.endsWith('DiscoveryEnabledNIWSServerList')) return true;
  if (listClass) client.remark(listClass, 'left out: use discovery, or options.discover');
  if (EUREKA_SWITCHES.some((name) => read(client.settings.get(name), booleanOf) === false))
    return false;
  return read(client.get('eureka.enabled'), booleanOf);
}

export function mentionsEureka({ properties }: Settings): boolean {
  return properties.some(({ name }) => /^eureka\.(client\.)?service[-_]?url\./i.test(name));
}

/** The registries of every zone, the caller's own first, since Eureka's client fails over so. */
function eurekaUrl(settings: Settings): Property | undefined {
  const urlOf = (zone: string): Property | undefined =>
    // The second is how Netflix's own client spells it, outside Spring.
    settings.get(`eureka.client.service-url.${zone}`, `eureka.serviceUrl.${zone}`);
  const inZone = (zone: string): Property | undefined =>
    urlOf(zone) ?? urlOf('defaultZone') ?? urlOf('default');
  const zones = eurekaZones(settings);
  const found = (zones.length > 0 ? zones : ['defaultZone']).flatMap((zone) => inZone(zone) ?? []);
  const urls = new Set(found.flatMap(({ value }) => splitList(value)));
  return found[0] && { ...found[0], value: [...urls].join() };
}

function addressesOf(list: Property, client: ClientSettings): string[] {
  if (/https:\/\//i.test(list.value)) client.remark(list, 'https needs TLS channel credentials');
  const servers = splitList(list.value);
  // A second server would be dropped with the path of the first.
  if (servers.some((server) => !/^unix:/i.test(server) && /[\s;|，；、]/.test(server))) {
    throw problemAt(list, 'separate the servers by plain commas');
  }
  const addresses = servers.map(withPort);
  return checked(list, listOfServersSchema, addresses).map(({ address }) => address);
}

/** Ribbon drops a URL's scheme and path, and takes the scheme's port where there is none. */
function withPort(server: string): string {
  if (/^unix:/i.test(server) || server.includes('@')) return server;
  const address = server.replace(/^(https?|grpc):\/\//i, '').replace(/(?<![:/])\/.*/s, '');
  const hasPort = address.lastIndexOf(':') > address.lastIndexOf(']');
  return hasPort ? address : `${address}:${/^https:/i.test(server) ? 443 : 80}`;
}
