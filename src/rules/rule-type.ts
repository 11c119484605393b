import type * as v from 'valibot';
import type { Rule, RuleContext } from './rule';

/** A rule as the config writes it: a name, or a name with options. */
export type RuleInput = string | { readonly name: string; readonly [option: string]: unknown };

/** A checked rule: its canonical name, and its options with their defaults. */
export interface RuleSettings {
  readonly name: string;
  readonly [option: string]: unknown;
}

export type RuleSchema = v.GenericSchema<RuleInput, RuleSettings>;

/** How a built-in rule is configured and made. */
export interface RuleType<Options = object> {
  /** The keys that it takes beside `name`. `anyRule` is for a rule that wraps another. */
  options?(anyRule: RuleSchema): { [Key in keyof Options]: v.GenericSchema<unknown, Options[Key]> };
  create(options: Options, context: RuleContext, createSubRule: (of: RuleSettings) => Rule): Rule;
}
