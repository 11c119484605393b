// Printed from the schema. To update it: UPDATE_TYPES=1 npm test
import type { KeyConfig } from './key-config';

/** A rule by its name, alone or with options. */
export type RuleConfig =
  | 'AdaptiveRule'
  | 'RoundRobinRule'
  | 'RandomRule'
  | 'WeightedResponseTimeRule'
  | 'RetryRule'
  | 'BestAvailableRule'
  | 'AvailabilityFilteringRule'
  | 'ZoneAvoidanceRule'
  | 'WeightedRoundRobinRule'
  | 'WeightedRandomRule'
  | 'LeastConnectionsRule'
  | 'LeastResponseTimeRule'
  | 'IpHashRule'
  | 'ConsistentHashRule'
  | 'SameInstancePreferenceRule'
  | {
      readonly name: 'AdaptiveRule' | (string & {});
    }
  | {
      readonly name: 'RoundRobinRule' | (string & {});
    }
  | {
      readonly name: 'RandomRule' | (string & {});
    }
  | {
      readonly name: 'WeightedResponseTimeRule' | (string & {});
      /** How often the weights are worked out again. Default 1s. A duration: milliseconds, or text such as `"0.5s"`. */
      readonly weightInterval?: string | number | undefined;
    }
  | {
      readonly name: 'RetryRule' | (string & {});
      /** The rule that chooses. Default RoundRobinRule. */
      readonly subRule?: RuleConfig | undefined;
      /** How long a call waits when every instance is down. Default 500 ms. A duration: milliseconds, or text such as `"0.5s"`. */
      readonly maxRetryMillis?: string | number | undefined;
    }
  | {
      readonly name: 'BestAvailableRule' | (string & {});
    }
  | {
      readonly name: 'AvailabilityFilteringRule' | (string & {});
    }
  | {
      readonly name: 'ZoneAvoidanceRule' | (string & {});
    }
  | {
      readonly name: 'WeightedRoundRobinRule' | (string & {});
    }
  | {
      readonly name: 'WeightedRandomRule' | (string & {});
    }
  | {
      readonly name: 'LeastConnectionsRule' | (string & {});
    }
  | {
      readonly name: 'LeastResponseTimeRule' | (string & {});
    }
  | {
      readonly name: 'IpHashRule' | (string & {});
      /** Where a call has its client address. Default the x-forwarded-for metadata. */
      readonly key?: KeyConfig | undefined;
    }
  | {
      readonly name: 'ConsistentHashRule' | (string & {});
      /** The part of a call that is hashed. Required. */
      readonly key: KeyConfig;
      /** Points on the ring per unit of weight. Default 160, as in nginx. */
      readonly virtualNodes?: number | undefined;
      /** Most calls in flight on an instance, as a multiple of its share. Default none. */
      readonly balanceFactor?: number | undefined;
    }
  | {
      readonly name: 'SameInstancePreferenceRule' | (string & {});
      /** The rule that chooses the instance to stay with. Default RandomRule. */
      readonly subRule?: RuleConfig | undefined;
    }
  | (string & {})
  | { readonly name: string; readonly [option: string]: unknown };
