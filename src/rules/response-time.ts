import type { Instance } from './rule';

/** A failed call counts as this many of the slowest answers, so failing never looks fast. */
const FAILURE_COST = 10;

/**
 * Estimates how long each of `instances` takes to answer; 0 for all until one has. One without a
 * figure counts as average.
 */
export function responseTimes(instances: readonly Instance[]): (instance: Instance) => number {
  let sum = 0;
  let measured = 0;
  let slowest = 0;
  for (const { latency } of instances) {
    if (latency === 0) continue;
    sum += latency;
    measured++;
    if (latency > slowest) slowest = latency;
  }
  const average = measured === 0 ? 0 : sum / measured;
  return ({ latency, failureRate }) => (latency || average) + failureRate * FAILURE_COST * slowest;
}
