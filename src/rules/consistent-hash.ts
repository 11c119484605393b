import * as v from 'valibot';
import type { CallKey } from '../support/call-key';
import { callKey, positiveCount } from '../support/values';
import { firstUsable } from './affinity';
import { PerCandidates } from './candidates';
import { HashRing } from './hash-ring';
import type { Instance, Rule, RuleCall } from './rule';
import type { RuleType } from './rule-type';
import { Shares } from './shares';
import { WeightedRoundRobinRule } from './weighted-round-robin';

interface Options {
  key: CallKey;
  virtualNodes: number;
  balanceFactor: number | undefined;
}

/** Sends each key to the server that nginx's `hash ... consistent` would. */
class ConsistentHashRule implements Rule {
  readonly sticky = true;
  readonly key: CallKey;
  private readonly balanceFactor: number | undefined;
  private readonly ring: HashRing;
  private readonly fallback = new WeightedRoundRobinRule();
  private readonly totalWeight = new PerCandidates((candidates) => new Shares(candidates).total);

  constructor(options: Options) {
    this.key = options.key;
    this.balanceFactor = options.balanceFactor;
    this.ring = new HashRing(options.virtualNodes);
  }

  update(instances: readonly Instance[]): void {
    this.ring.update(instances);
    this.fallback.update(instances);
  }

  readonly affinity = (call: RuleCall): string | undefined => call.key(this.key);

  choose(candidates: readonly Instance[], call: RuleCall): Instance {
    const key = call.key(this.key);
    if (key === undefined) return this.fallback.choose(candidates);
    let step = this.ring.find(key);
    const owner = firstUsable(call, () => this.ring.ownerAt(step++), this.loadBound(candidates));
    return owner ?? this.fallback.choose(candidates);
  }

  /** An instance has room while it is under `balanceFactor` times its share of calls in flight. */
  private loadBound(candidates: readonly Instance[]): ((owner: Instance) => boolean) | undefined {
    const { balanceFactor } = this;
    if (balanceFactor === undefined) return undefined;
    let callsPerWeight: number | undefined;
    return (owner) => {
      if (owner.activeCalls === 0) return true;
      callsPerWeight ??=
        candidates.reduce((calls, instance) => calls + instance.activeCalls, 1) /
        this.totalWeight.get(candidates);
      return owner.activeCalls < balanceFactor * callsPerWeight * owner.weight;
    };
  }
}

const FACTOR_HELP = 'expected a factor from 1 to below 100, such as 1.25; it is not a percentage';

export const consistentHash: RuleType<Options> = {
  options: () => ({
    key: v.pipe(callKey, v.description('The part of a call that is hashed. Required.')),
    virtualNodes: v.pipe(
      v.optional(v.pipe(positiveCount, v.maxValue(10_000)), 160),
      v.description('Points on the ring per unit of weight. Default 160, as in nginx.'),
    ),
    balanceFactor: v.pipe(
      v.optional(v.pipe(v.number(), v.minValue(1, FACTOR_HELP), v.ltValue(100, FACTOR_HELP))),
      v.description(
        'Most calls in flight on an instance, as a multiple of its share. Default none.',
      ),
    ),
  }),
  create: (options) => new ConsistentHashRule(options),
};
