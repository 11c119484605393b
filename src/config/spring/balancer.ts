/** Ribbon's keys for `loadBalancingConfig[].ribbon`, but for the servers. */
import type * as v from 'valibot';
import { ruleSchema } from '../../rules';
import { positiveCount } from '../../support/values';
import type { balancerSchema } from '../schema';
import { quote } from '../wording';
import type { ClientSettings } from './client-settings';
import { problemAt } from './property';
import type { Property } from './property';
import type { MappedKey } from './ribbon-keys';
import type { Settings } from './settings';
import { booleanOf, checked, integerOf, millisecondsOf, read } from './values';

type BalancerKeys = v.InferInput<ReturnType<typeof balancerSchema>>;

const JAVA_MAX_INTEGER = 2 ** 31 - 1;
const OLDER_RULE_NAMES = new Map([
  ['responsetimeweightedrule', 'WeightedResponseTimeRule'],
  ['clientconfigenabledroundrobinrule', 'RoundRobinRule'],
]);

export function balancerOf(client: ClientSettings): BalancerKeys {
  return {
    serverListRefreshInterval: interval(client, 'ServerListRefreshInterval'),
    connectTimeout: interval(client, 'ConnectTimeout'),
    activeConnectionsLimit: activeConnectionsLimit(client),
    instanceBreaker: instanceBreaker(client),
    ...zoneSettings(client),
  };
}

export function ruleOf(client: ClientSettings): string | { name: string; weightInterval: number } {
  const name = read(client.get('NFLoadBalancerRuleClassName'), ruleName) ?? 'RoundRobinRule';
  if (name === 'WeightedResponseTimeRule') {
    const weightInterval = interval(client, 'ServerWeightTaskTimerInterval');
    return weightInterval === undefined ? name : { name, weightInterval };
  }
  const unused = client.get('ServerWeightTaskTimerInterval');
  if (unused) client.remark(unused, `left out: ${name} has no weights to work out`);
  return name;
}

function ruleName(property: Property): string {
  const short = property.value.replace(/^com\.netflix\.loadbalancer\./i, '');
  // Someone's own class may share the name of one of Ribbon's, and do something else.
  if (short.includes('.')) {
    throw problemAt(
      property,
      `${quote(property.value)} is a custom Java rule. Name one of Ribbon's here, such as ` +
        'com.netflix.loadbalancer.RoundRobinRule; or port it, pass it in options.rules and ' +
        'put its name in "rule"',
    );
  }
  return checked(property, ruleSchema([]), OLDER_RULE_NAMES.get(short.toLowerCase()) ?? short).name;
}

function interval(client: ClientSettings, key: MappedKey): number | undefined {
  return read(client.get(key), (property) => {
    const milliseconds = millisecondsOf(property);
    if (milliseconds === 0) client.remark(property, 'left out: it must be above 0 here');
    else if (key === 'ServerListRefreshInterval' && milliseconds < 100) {
      client.remark(property, `this is ${milliseconds} ms, not seconds`);
    }
    return milliseconds || undefined;
  });
}

function activeConnectionsLimit(client: ClientSettings): number | undefined {
  const property =
    client.get('ActiveConnectionsLimit') ??
    client.settings.get('niws.loadbalancer.availabilityFilteringRule.activeConnectionsLimit');
  const limit = read(property, integerOf) ?? 0;
  return limit > 0 && limit < JAVA_MAX_INTEGER ? limit : undefined;
}

function instanceBreaker({ settings, client }: ClientSettings): BalancerKeys['instanceBreaker'] {
  const number = (key: string, unit = 1): number | undefined =>
    read(
      settings.get(`niws.loadbalancer.${client}.${key}`, `niws.loadbalancer.default.${key}`),
      (property) => checked(property, positiveCount, integerOf(property)) * unit,
    );
  const failures = number('connectionFailureCountThreshold');
  const base = number('circuitTripTimeoutFactorSeconds', 1000);
  const maxEjection = number('circuitTripMaxTimeoutSeconds', 1000);
  if ((failures ?? base ?? maxEjection) === undefined) return undefined;
  // Ribbon caps even the first ejection, at 30 s unless told otherwise.
  return { failures, baseEjection: base && Math.min(base, maxEjection ?? 30_000), maxEjection };
}

function zoneOf({ settings }: ClientSettings): string | undefined {
  const named = settings.get(
    'archaius.deployment.zone',
    '@zone',
    'spring.cloud.loadbalancer.zone',
    'eureka.instance.metadata-map.zone',
  );
  return named?.value ?? eurekaZones(settings)[0];
}

/** The zones of the client's region, its own first. */
export function eurekaZones(settings: Settings): string[] {
  const region = settings.get('eureka.client.region')?.value ?? 'us-east-1';
  return settings.list(`eureka.client.availability-zones.${region}`);
}

function zoneSettings(client: ClientSettings): BalancerKeys {
  const zone = zoneOf(client);
  const isOn = (key: MappedKey): Property | undefined =>
    read(client.get(key), (property) => (booleanOf(property) ? property : undefined));
  const [exclusivity, affinity] = [isOn('EnableZoneExclusivity'), isOn('EnableZoneAffinity')];
  const filter = client.get('NIWSServerListFilterClassName');
  if (filter && !/\.Zone(Affinity|Preference)ServerListFilter$/.test(filter.value)) {
    client.remark(filter, 'left out: a filter of your own goes in options.discover');
  }
  const asked = exclusivity ?? affinity;
  if (asked && zone === undefined) {
    client.remark(
      asked,
      'no effect until the caller has a zone (eureka.instance.metadata-map.zone)',
    );
    return {};
  }
  if (asked) return { zone, zonePolicy: exclusivity ? 'only' : 'prefer' };
  // Spring's default filter prefers the caller's zone whatever EnableZoneAffinity says.
  const prefers = !filter || filter.value.includes('ZonePreference');
  return prefers || zone === undefined ? { zone } : { zone, zonePolicy: 'ignore' };
}

export function checksHealth(client: ClientSettings): boolean {
  const ping = client.get('NFLoadBalancerPingClassName');
  const alwaysPasses = ping !== undefined && /\b(Dummy|NoOp)Ping$/.test(ping.value);
  if (alwaysPasses) client.remark(ping, 'left out: this ping checks nothing');
  const asked = client.get('NFLoadBalancerPingInterval') ?? (alwaysPasses ? undefined : ping);
  if (asked) client.remark(asked, 'became healthCheckConfig, which watches grpc.health.v1.Health');
  return asked !== undefined;
}
