import { ResponseTimes } from './response-time';
import { Rotation } from './rotation';
import type { Instance, Rule, RuleCall } from './rule';
import type { RuleType } from './rule-type';

const PICKS_PER_PROBE = 20;
/** A probe that brings an instance's latency below this part of what it was earns another. */
const IMPROVEMENT = 0.95;

/**
 * The instance that should answer soonest: response time, times the calls that it would then have.
 * Only a call can show that a slow instance has recovered, so a few go to each in turn.
 */
class LeastResponseTimeRule implements Rule {
  private readonly ties = new Rotation();
  private readonly probes = new Rotation();
  private readonly tried = new WeakSet<Instance>();
  private picks = 0;
  private probed: Instance | undefined;
  private latencyBeforeProbe = 0;

  choose(candidates: readonly Instance[], call: RuleCall): Instance {
    const { probed } = this;
    if (probed && probed.latency < this.latencyBeforeProbe * IMPROVEMENT && call.allows(probed)) {
      return this.probe(probed);
    }
    if (++this.picks % PICKS_PER_PROBE === 0) return this.probe(this.probes.next(candidates));
    const times = new ResponseTimes(candidates);
    const chosen = this.ties.cheapest(candidates, (instance, lowest) => {
      if (this.isNew(instance)) return 0;
      const calls = instance.activeCalls + 1;
      const atBest = (times.atBest(instance) || 1) * calls;
      return atBest < lowest ? (times.of(instance) || 1) * calls : atBest;
    });
    if (chosen.latency === 0) this.tried.add(chosen);
    return chosen;
  }

  /** Streams and errors leave no response time, so lacking one earns only a single call. */
  private isNew(instance: Instance): boolean {
    return instance.latency === 0 && !this.tried.has(instance);
  }

  private probe(instance: Instance): Instance {
    this.probed = instance;
    this.latencyBeforeProbe = instance.latency;
    return instance;
  }
}

export const leastResponseTime: RuleType = { create: () => new LeastResponseTimeRule() };
