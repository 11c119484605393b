/** What a key that the schema does not have may stand for. */
import { callPolicySchema, methodEntrySchema } from './method-schema';
import { balancerSchema, serviceConfigSchema } from './schema';
import { closest, fold } from './spelling';
import { isRecord } from './wording';

/** Ribbon's and grpc-js's names for our keys. Letter case, `-` and `_` need no entry. */
const ALIASES = new Map([
  [fold('NFLoadBalancerRuleClassName'), 'rule'],
  [fold('MaxAutoRetriesNextServers'), 'maxAutoRetriesNextServer'],
  [fold('maxRequestBytes'), 'maxRequestMessageBytes'],
  [fold('maxResponseBytes'), 'maxResponseMessageBytes'],
]);

/** Keys from Ribbon and elsewhere whose values do not carry over as they are. */
const COUNTERPARTS = new Map([
  ['deadline', 'timeout in methodConfig[]'],
  [fold('enableMetrics'), 'an OpenTelemetry meter provider, which turns metrics on'],
  [fold('EnableZoneAffinity'), 'zone in loadBalancingConfig[].ribbon'],
  [fold('EnableZoneExclusivity'), 'zone and zonePolicy in loadBalancingConfig[].ribbon'],
  [fold('NFLoadBalancerPingInterval'), 'healthCheckConfig at the top level'],
  [fold('NFLoadBalancerPingClassName'), 'healthCheckConfig at the top level'],
]);

export function canonicalKey(written: string, known: readonly string[]): string | undefined {
  if (known.includes(written)) return written;
  const folded = fold(written);
  return known.find((key) => fold(key) === folded || key === ALIASES.get(folded));
}

let homes: [place: string, keys: string[]][] | undefined;

function homesOf(key: string): string[] {
  homes ??= [
    ['at the top level', Object.keys(serviceConfigSchema([]).entries)],
    ['in loadBalancingConfig[]', ['ribbon']],
    ['in loadBalancingConfig[].ribbon', Object.keys(balancerSchema([]).entries)],
    ['in methodConfig[]', Object.keys(methodEntrySchema.entries)],
    ['in methodConfig[].name[]', ['service', 'method']],
    ['in methodConfig[].ribbon', Object.keys(callPolicySchema.entries)],
  ];
  return homes.filter(([, keys]) => canonicalKey(key, keys)).map(([place]) => place);
}

/** Undefined when the key looks neither misplaced nor misspelt. */
export function likelyFix(key: string, known: readonly string[]): string | undefined {
  const places = homesOf(key);
  if (places.length > 0) return `it belongs ${places.join(' or ')}`;
  const counterpart = COUNTERPARTS.get(fold(key));
  if (counterpart) return `use ${counterpart}`;
  const nearby = closest(key, known);
  if (nearby) return `did you mean ${nearby}?`;
  // Among a limit's own keys, `limit` is no slip for `limits`.
  if (known.includes('type')) return undefined;
  const elsewhere = closest(key, homes?.flatMap(([, keys]) => keys) ?? []);
  return elsewhere && `did you mean ${elsewhere}, ${homesOf(elsewhere).join(' or ')}?`;
}

/** For a key that wraps what should stand beside it, as in `{ serviceConfig: { methodConfig } }`. */
export function wrapperFix(value: unknown, known: readonly string[]): string | undefined {
  const inner = isRecord(value) ? known.find((key) => Object.hasOwn(value, key)) : undefined;
  return inner && `move ${inner} out of it`;
}
