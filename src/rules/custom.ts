import { ConfigError } from '../support/config-error';
import { PerCandidates } from './candidates';
import type { Rule } from './rule';

/** Checks what a user's factory made. The rule gets arrays of its own, so it may sort them. */
export function adoptRule(name: string, rule: Rule | undefined): Rule {
  if (typeof rule?.choose !== 'function') {
    throw new ConfigError(`options.rules.${name}`, 'it must return an object with a choose method');
  }
  const { key, sticky, patience } = rule;
  const copies = new PerCandidates((candidates) => [...candidates]);
  return {
    choose: (candidates, call) => rule.choose(copies.get(candidates), call),
    update: (instances) => rule.update?.([...instances]),
    affinity: rule.affinity?.bind(rule) ?? (key && ((call) => call.key(key))),
    key,
    sticky,
    patience,
  };
}
