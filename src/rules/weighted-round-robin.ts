import { Rotation } from './rotation';
import type { Instance, Rule } from './rule';
import type { RuleType } from './rule-type';
import { SmoothRounds } from './smooth-rounds';

/** Turns in proportion to weight, in nginx's order. */
export class WeightedRoundRobinRule implements Rule {
  private readonly rotation = new Rotation();
  private readonly rounds = new SmoothRounds();
  private weightsDiffer = false;

  update(instances: readonly Instance[]): void {
    const weight = instances.find((instance) => instance.weight > 0)?.weight;
    this.weightsDiffer = instances.some((other) => other.weight > 0 && other.weight !== weight);
  }

  choose(candidates: readonly Instance[]): Instance {
    // Equal weights give a plain rotation, which needs no scan.
    return this.weightsDiffer ? this.rounds.next(candidates) : this.rotation.next(candidates);
  }
}

export const weightedRoundRobin: RuleType = { create: () => new WeightedRoundRobinRule() };
