import * as v from 'valibot';
import { positiveDuration } from '../support/values';
import { PerCandidates } from './candidates';
import { ResponseTimes } from './response-time';
import { Rotation } from './rotation';
import type { Instance, Rule, RuleContext } from './rule';
import type { RuleType } from './rule-type';
import { Shares } from './shares';

/** Steps of this size cover [0, 1) more evenly than random draws, whose bursts build queues. */
const GOLDEN_STEP = (Math.sqrt(5) - 1) / 2;
/**
 * A small instance looks fast as soon as it is relieved, and would be swamped again. So a response
 * time rises at once, but falls by steps once it is near the measured one.
 */
const FALL_PER_INTERVAL = 0.9;
const MOST_ABOVE_MEASURED = 1.5;

interface Table {
  times: readonly number[];
  shares: Shares;
  expires: number;
  draw: number;
}

/** Ribbon's weighted draw: an instance's weight is the sum of the others' response times. */
class WeightedResponseTimeRule implements Rule {
  private readonly rotation = new Rotation();
  private readonly tables = new PerCandidates((candidates) => this.weigh(candidates));

  constructor(
    private readonly weightInterval: number,
    private readonly context: RuleContext,
  ) {}

  choose(candidates: readonly Instance[]): Instance {
    const table = this.tables.get(candidates);
    if (this.context.clock.now() >= table.expires) {
      Object.assign(table, this.weigh(candidates, table.times));
    }
    const { shares } = table;
    if (shares.total === 0) return this.rotation.next(candidates);
    table.draw = (table.draw + GOLDEN_STEP) % 1;
    return shares.at(table.draw * shares.total);
  }

  private weigh(candidates: readonly Instance[], earlier: readonly number[] = []): Table {
    const responseTimes = new ResponseTimes(candidates);
    const times = candidates.map((instance, index) => {
      const measured = responseTimes.of(instance);
      const remembered = (earlier[index] ?? 0) * FALL_PER_INTERVAL;
      return Math.max(measured, Math.min(remembered, measured * MOST_ABOVE_MEASURED));
    });
    const sum = times.reduce((total, time) => total + time, 0);
    return {
      times,
      shares: new Shares(
        candidates,
        times.map((time) => sum - time),
      ),
      expires: this.context.clock.now() + this.weightInterval,
      draw: this.context.random(),
    };
  }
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
