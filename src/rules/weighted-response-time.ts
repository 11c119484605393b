import * as v from 'valibot';
import { positiveDuration } from '../support/values';
import { PerCandidates } from './candidates';
import { responseTimes } from './response-time';
import { Rotation } from './rotation';
import type { Instance, Rule, RuleContext } from './rule';
import type { RuleType } from './rule-type';
import { Shares } from './shares';

/** Ribbon's weighted draw: an instance's weight is the sum of the others' response times. */
class WeightedResponseTimeRule implements Rule {
  private readonly rotation = new Rotation();
  private readonly weights = new PerCandidates((candidates) => ({
    shares: weigh(candidates),
    expires: this.context.clock.now() + this.weightInterval,
  }));

  constructor(
    private readonly weightInterval: number,
    private readonly context: RuleContext,
  ) {}

  choose(candidates: readonly Instance[]): Instance {
    const known = this.weights.get(candidates);
    const isStale = this.context.clock.now() >= known.expires;
    const { shares } = isStale ? this.weights.renew(candidates) : known;
    if (shares.total === 0) return this.rotation.next(candidates);
    return shares.at(this.context.random() * shares.total);
  }
}

function weigh(candidates: readonly Instance[]): Shares {
  const timeOf = responseTimes(candidates);
  const sum = candidates.reduce((total, instance) => total + timeOf(instance), 0);
  return new Shares(candidates, (instance) => sum - timeOf(instance));
}

export const weightedResponseTime: RuleType<{ weightInterval: number }> = {
  options: () => ({
    weightInterval: v.pipe(
      v.optional(positiveDuration, '1s'),
      v.description('How often the weights are worked out again. Default 1s.'),
    ),
  }),
  create: (options, context) => new WeightedResponseTimeRule(options.weightInterval, context),
};
