import type { Instance } from './rule';

/** A failed call counts as this many of the slowest answers, so failing never looks fast. */
const FAILURE_COST = 10;

/** How long each of some instances takes to answer; 0 for all until one has. */
export class ResponseTimes {
  private readonly average: number;
  private readonly slowest: number;

  constructor(instances: readonly Instance[]) {
    let sum = 0;
    let measured = 0;
    let slowest = 0;
    for (const { latency } of instances) {
      if (latency === 0) continue;
      sum += latency;
      measured++;
      if (latency > slowest) slowest = latency;
    }
    this.average = measured === 0 ? 0 : sum / measured;
    this.slowest = slowest;
  }

  of(instance: Instance): number {
    return this.atBest(instance) + instance.failureRate * FAILURE_COST * this.slowest;
  }

  /** Leaves out its failures, which are costly to read. One without a figure counts as average. */
  atBest(instance: Instance): number {
    return instance.latency || this.average;
  }
}
