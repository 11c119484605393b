import { PerCandidates } from './candidates';
import { Rotation } from './rotation';
import type { Instance, Rule } from './rule';
import type { RuleType } from './rule-type';

/** Load is counted again after one pick per this many instances, so a pick's cost stays flat. */
const INSTANCES_PER_PICK = 16;

/**
 * Round robin that leaves out a zone while it is clearly busier than the rest. A dead zone has no
 * candidates, and the balancer sees to the caller's own zone.
 */
class ZoneAvoidanceRule implements Rule {
  private readonly rotation = new Rotation();
  private readonly zones = new PerCandidates((candidates) => new Zones(candidates));

  choose(candidates: readonly Instance[]): Instance {
    const avoided = this.zones.get(candidates).overloaded();
    if (!avoided) return this.rotation.next(candidates);
    return this.rotation.cheapest(candidates, (instance) => (avoided.has(instance) ? 1 : 0));
  }
}

/** Instances without a zone make up one of their own. */
type Zone = Set<Instance>;

class Zones {
  private readonly zones: Zone[];
  private readonly size: number;
  private picksUntilCount = 0;
  private verdict: Zone | undefined;

  constructor(instances: readonly Instance[]) {
    const byName = new Map<string | undefined, Zone>();
    for (const instance of instances) {
      const name = instance.zone?.toLowerCase();
      byName.set(name, (byName.get(name) ?? new Set<Instance>()).add(instance));
    }
    this.zones = [...byName.values()];
    this.size = instances.length;
  }

  overloaded(): Zone | undefined {
    if (this.zones.length > 1 && --this.picksUntilCount <= 0) {
      this.picksUntilCount = this.size / INSTANCES_PER_PICK;
      this.verdict = this.count();
    }
    return this.verdict;
  }

  private count(): Zone | undefined {
    let busiest: Zone | undefined;
    let highestLoad = 0;
    let allCalls = 0;
    for (const zone of this.zones) {
      let calls = 0;
      for (const member of zone) calls += member.activeCalls;
      allCalls += calls;
      if (calls / zone.size > highestLoad) {
        highestLoad = calls / zone.size;
        busiest = zone;
      }
    }
    const members = busiest?.size ?? 0;
    const loadElsewhere = (allCalls - highestLoad * members) / (this.size - members);
    // The added call keeps a nearly idle fleet from looking lopsided.
    return highestLoad > 2 * loadElsewhere + 1 ? busiest : undefined;
  }
}

export const zoneAvoidance: RuleType = { create: () => new ZoneAvoidanceRule() };
