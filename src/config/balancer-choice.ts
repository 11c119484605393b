/** Chooses among the load-balancing policies that a config lists. */
import * as v from 'valibot';
import { ConfigError } from '../support/config-error';
import { parseLoadBalancingConfig } from '../support/grpc-internals';
import { balancerSchema } from './schema';
import type { BalancerSettings, ValidConfig } from './schema';
import { closest } from './spelling';
import { likelyFix } from './unknown-key';
import { formatPath, isRecord, printable, quote } from './wording';

export interface BalancerChoice {
  readonly balancer: BalancerSettings;
  /** The config has `loadBalancingConfig` or `loadBalancingPolicy`. */
  readonly declaresBalancer: boolean;
  /** Another policy that grpc-js knows, such as `{ pick_first: {} }`, to use in place of ours. */
  readonly stockPolicy?: Record<string, unknown>;
}

type Policy = NonNullable<ValidConfig['loadBalancingConfig']>[number];
type IsRegistered = (name: string) => boolean;

const COMMON_POLICIES = ['ribbon', 'round_robin', 'pick_first'];

export function chooseBalancer(
  { loadBalancingConfig = [], loadBalancingPolicy = '' }: ValidConfig,
  isRegistered: IsRegistered,
  warnings: string[],
): BalancerChoice {
  const isUsable = (name: string): boolean => COMMON_POLICIES.includes(name) || isRegistered(name);
  // gRPC takes an empty list or name for an absent one.
  if (loadBalancingConfig.length > 0) return fromList(loadBalancingConfig, isUsable, warnings);
  if (loadBalancingPolicy === '') return { balancer: defaults(), declaresBalancer: false };

  const name = loadBalancingPolicy.toLowerCase();
  if (isUsable(name)) return choice(name, name === 'ribbon' ? {} : { [name]: {} });
  const likely = closest(name, COMMON_POLICIES);
  const fix = likely ? `did you mean ${likely}?` : `use one of ${COMMON_POLICIES.join(', ')}`;
  throw new ConfigError(
    'loadBalancingPolicy',
    `unknown policy ${quote(loadBalancingPolicy)}; ${fix}`,
  );
}

function fromList(policies: Policy[], isUsable: IsRegistered, warnings: string[]): BalancerChoice {
  const names = policies.map((policy, index) => nameOf(policy, index, isUsable));
  const first = names.findIndex(isUsable);
  const name = names[first];
  if (name === undefined) {
    const listed = names.slice(0, 5).map(quote).join(', ');
    throw new ConfigError('loadBalancingConfig', `no known policy in ${listed}; add "ribbon"`);
  }
  const unused = names.indexOf('ribbon', first + 1);
  if (unused >= 0) {
    warnings.push(`loadBalancingConfig[${unused}].ribbon: not used, as ${name} comes before it`);
  }
  return choice(name, policies[first]!);
}

function nameOf(policy: Policy, index: number, isUsable: IsRegistered): string {
  const path = ['loadBalancingConfig', index];
  const names = Object.keys(policy);
  for (const name of names) {
    // A misspelt policy would be passed over for the fallback after it.
    const fix = isUsable(name) ? undefined : likelyFix(name, COMMON_POLICIES);
    if (fix) throw new ConfigError(formatPath([...path, name]), `unknown policy; ${fix}`);
  }
  const [name] = names;
  if (name === undefined || names.length > 1) {
    const problem = `expected one policy, as in { "ribbon": {} }, got ${names.length}`;
    throw new ConfigError(formatPath(path), problem);
  }
  if (!isRecord(policy[name])) {
    throw new ConfigError(formatPath([...path, name]), 'expected an object');
  }
  return name;
}

function choice(name: string, policy: Policy): BalancerChoice {
  const declaresBalancer = true;
  if (name === 'ribbon') return { balancer: policy.ribbon ?? defaults(), declaresBalancer };
  if (name === 'round_robin') return { balancer: defaults('RoundRobinRule'), declaresBalancer };
  try {
    // grpc-js would silently use pick_first in place of a policy that it cannot parse.
    parseLoadBalancingConfig(policy as Record<string, object>);
  } catch (error) {
    throw new ConfigError('loadBalancingConfig', printable((error as Error).message));
  }
  return { balancer: defaults(), declaresBalancer, stockPolicy: policy };
}

function defaults(rule?: string): BalancerSettings {
  return v.parse(balancerSchema([]), { rule });
}
