import { AdaptiveRule } from './adaptive';
import { bestAvailable } from './best-available';
import { consistentHash } from './consistent-hash';
import { adoptRule } from './custom';
import { ipHash } from './ip-hash';
import { leastConnections } from './least-connections';
import { leastResponseTime } from './least-response-time';
import { random } from './random';
import { retry } from './retry';
import { roundRobin } from './round-robin';
import type { Rule, RuleContext, RuleFactory } from './rule';
import type { RuleSchema, RuleSettings, RuleType } from './rule-type';
import { sameInstancePreference } from './same-instance-preference';
import { schemaOf } from './schema';
import { weightedRandom } from './weighted-random';
import { weightedResponseTime } from './weighted-response-time';
import { weightedRoundRobin } from './weighted-round-robin';
import { zoneAvoidance } from './zone-avoidance';

export type { RuleInput, RuleSettings } from './rule-type';

const RULES = new Map<string, RuleType>([
  ['AdaptiveRule', { create: (_options, context) => new AdaptiveRule(context) }],
  ['RoundRobinRule', roundRobin],
  ['RandomRule', random],
  ['WeightedResponseTimeRule', weightedResponseTime],
  ['RetryRule', retry],
  ['BestAvailableRule', bestAvailable],
  // The balancer filters by availability for every rule, so only the rotation is left to do.
  ['AvailabilityFilteringRule', roundRobin],
  ['ZoneAvoidanceRule', zoneAvoidance],
  ['WeightedRoundRobinRule', weightedRoundRobin],
  ['WeightedRandomRule', weightedRandom],
  ['LeastConnectionsRule', leastConnections],
  ['LeastResponseTimeRule', leastResponseTime],
  ['IpHashRule', ipHash],
  ['ConsistentHashRule', consistentHash],
  ['SameInstancePreferenceRule', sameInstancePreference],
]);

export const RULE_NAMES: readonly string[] = [...RULES.keys()];

/** Takes the built-in rules and the user's. One of theirs replaces a built-in of the same name. */
export function ruleSchema(customNames: readonly string[]): RuleSchema {
  return schemaOf(RULES, customNames);
}

export function createRule(
  settings: RuleSettings,
  context: RuleContext,
  custom: Readonly<Record<string, RuleFactory>>,
): Rule {
  const { name, ...options } = settings;
  const factory = Object.hasOwn(custom, name) ? custom[name] : undefined;
  if (factory) return adoptRule(name, factory(options, context));
  const type = RULES.get(name);
  if (!type) throw new Error(`There is no rule named ${name}`);
  return type.create(options, context, (subRule) => createRule(subRule, context, custom));
}
