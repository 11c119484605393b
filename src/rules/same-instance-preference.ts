import * as v from 'valibot';
import type { CallKey } from '../support/call-key';
import type { Instance, Rule, RuleCall } from './rule';
import type { RuleSettings, RuleType } from './rule-type';

/** Stays with one instance for as long as that is usable. */
class SameInstancePreferenceRule implements Rule {
  readonly sticky = true;
  readonly key: CallKey | undefined;
  readonly patience: number | undefined;
  /**
   * The instance in use, then its stand-ins. One hedge or retry that must go elsewhere is no reason
   * to move every later call.
   */
  private readonly preferred = new Set<Instance>();

  constructor(private readonly subRule: Rule) {
    this.key = subRule.key;
    this.patience = subRule.patience;
  }

  update(instances: readonly Instance[]): void {
    const listed = new Set(instances);
    for (const instance of this.preferred) {
      if (!listed.has(instance) || instance.weight === 0) this.preferred.delete(instance);
    }
    this.subRule.update?.(instances);
  }

  choose(candidates: readonly Instance[], call: RuleCall): Instance {
    for (const instance of this.preferred) {
      if (call.allows(instance)) return instance;
      if (instance.state !== 'ready') this.preferred.delete(instance);
    }
    const chosen = this.subRule.choose(candidates, call);
    // A user's sub-rule may return anything.
    if (chosen && call.considers(chosen)) this.preferred.add(chosen);
    return chosen;
  }
}

export const sameInstancePreference: RuleType<{ subRule: RuleSettings }> = {
  options: (anyRule) => ({
    // A rule that starts at the top of the list would tie every client to the same instance.
    subRule: v.pipe(
      v.optional(anyRule, 'RandomRule'),
      v.description('The rule that chooses the instance to stay with. Default RandomRule.'),
    ),
  }),
  create: (options, _context, createSubRule) =>
    new SameInstancePreferenceRule(createSubRule(options.subRule)),
};
