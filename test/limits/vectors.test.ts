/** Replays decisions recorded from Guava and Sentinel. */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { status } from '@grpc/grpc-js';
import { SystemLimit } from '../../src/limits/system/system-limit';
import { ManualClock } from '../support/manual-clock';
import { fromRoot } from '../support/paths';
import { rig } from './support/rig';
import type { TestCall } from './support/rig';

function casesOf(file: string): any[] {
  return JSON.parse(readFileSync(fromRoot(`test/fixtures/limits/${file}.json`), 'utf8')).cases;
}

describe("Guava's RateLimiter", () => {
  // Guava cuts each permit's cost to whole microseconds, and we do not.
  const MICROSECOND = 0.001;

  for (const { name, permitsPerSecond: rate, warmupMicros, steps } of casesOf(
    'guava-ratelimiter',
  )) {
    it(name, () => {
      const shape = warmupMicros
        ? { warmUp: warmupMicros / 1000 }
        : { burst: rate + 1, initialTokens: 1 };
      const { call, advanceTo, clock } = rig([
        { type: 'tokenBucket', rate, maxWait: 1e9, ...shape },
      ]);
      const calls = steps.map((step, index) => {
        advanceTo(step.atMicros / 1000);
        const rounding = step.granted ? 2 * (index + 1) * MICROSECOND : 0;
        return call({ timeout: step.timeoutMicros / 1000 + rounding });
      });
      clock.advance(1e9);
      steps.forEach((step, index) => {
        assert.equal(calls[index].state, step.granted ? 'passed' : 'refused', `step ${index}`);
        if (!step.granted) return;
        const error = calls[index].leftAt - (step.atMicros + step.waitMicros) / 1000;
        assert.ok(Math.abs(error) <= 2 * (index + 1) * MICROSECOND, `step ${index}: ${error} ms`);
      });
    });
  }
});

describe("Sentinel's flow rules", () => {
  function limitFor({ grade, count, refResource, behavior, maxQueueingTimeMs }: any): object {
    if (refResource) {
      const metric = grade === 'qps' ? 'rate' : grade;
      return { type: 'related', method: `s/${refResource}`, limit: count, metric };
    }
    if (behavior) return { type: 'tokenBucket', rate: count, burst: 1, maxWait: maxQueueingTimeMs };
    if (grade === 'concurrency') return { type: 'concurrency', limit: count };
    return { type: 'slidingWindow', limit: Math.floor(count), buckets: 2 };
  }

  function replay(limit: object, { epochMs, steps }: any): void {
    const paced = 'rate' in limit;
    const start = paced ? 0 : epochMs;
    const { call, advanceTo, clock } = rig([{ ...limit, scope: 's/a' }], {
      clock: new ManualClock(start),
    });
    const entered = new Map<number, TestCall>();
    const calls = steps.map((step, index) => {
      advanceTo(start + step.atMs);
      if (step.op === 'exit') return entered.get(step.id)!.end();
      const made = call({ method: step.resource });
      assert.equal(made.state !== 'refused', step.pass, `step ${index}`);
      if (step.op === 'enter') entered.set(step.id, made);
      else if (!paced) made.end();
      return made;
    });
    clock.advance(10_000);
    steps.forEach(({ pass, atMs, waitNanos = 0 }, index) => {
      if (pass) assert.ok(Math.abs(calls[index].leftAt - start - atMs - waitNanos / 1e6) < 1e-3);
    });
  }

  for (const vector of [...casesOf('sentinel-qps'), ...casesOf('sentinel-flow')]) {
    it(vector.name, () => replay(limitFor(vector.rule), vector));
  }

  it('pacing-10-500ms, as a leaky bucket', () => {
    const vector = casesOf('sentinel-flow').find(({ name }) => name === 'pacing-10-500ms');
    replay({ type: 'leakyBucket', rate: 10, capacity: 5 }, vector);
  });
});

describe("Sentinel's system rule", () => {
  const KEYS = {
    qps: 'maxRate',
    thread: 'maxConcurrency',
    rt: 'maxLatency',
    load: 'maxLoad',
    cpu: 'maxCpu',
  };
  const route = { method: 's/a', unary: true, readTimeout: Infinity, readTimeoutIsDefault: false };

  for (const { name, rule, epochMs, steps } of casesOf('sentinel-system')) {
    it(name, () => {
      const host = { cpu: 0, load: 0, eventLoopDelay: 0, watch() {}, close() {} };
      const settings = {
        type: 'system' as const,
        maxRate: rule.qps,
        // Sentinel admits one call more than its maxThread.
        maxConcurrency: rule.maxThread && rule.maxThread + 1,
        maxLatency: rule.avgRt,
        maxLoad: rule.highestSystemLoad,
        maxCpu: rule.highestCpuUsage,
      };
      const limit = new SystemLimit(settings, host);
      const releases = new Map();
      steps.forEach((step, index) => {
        const now = epochMs + step.atMs;
        if (step.op === 'exit') return releases.get(step.id)('ok', now);
        Object.assign(host, { cpu: step.cpu ?? 0, load: step.load ?? 0 });
        assert.equal(limit.delay(now, 0) === 0, step.pass, `step ${index}`);
        if (step.pass) releases.set(step.id, limit.take(now, route));
        else assert.match(limit.explain(), new RegExp(` ${KEYS[step.reason]} `), `step ${index}`);
      });
    });
  }
});

describe("Sentinel's breakers", () => {
  const STATES = { CLOSED: 'closed', OPEN: 'open', HALF_OPEN: 'halfOpen' };

  for (const { name, rule, epochMs, steps } of casesOf('sentinel-breakers')) {
    it(name, () => {
      const figures =
        rule.strategy === 'slowRatio'
          ? { slowCall: rule.count, threshold: rule.slowRatioThreshold ?? 1 }
          : { threshold: rule.count };
      const settings = {
        strategy: rule.strategy,
        minCalls: rule.minRequestAmount,
        window: rule.statIntervalMs,
        openFor: rule.timeWindowSec * 1000,
        ...figures,
      };
      const { call, advanceTo, breaker } = rig([settings], { clock: new ManualClock(epochMs) });
      const entered = new Map<number, TestCall>();
      let probe: TestCall | undefined;
      for (const [index, step] of steps.entries()) {
        advanceTo(epochMs + step.atMs);
        const before = breaker().state;
        if (step.op === 'enter') {
          const made = call();
          assert.equal(made.state === 'passed', step.pass, `step ${index}`);
          entered.set(step.id, made);
          if (step.pass && before === 'open') probe = made;
        } else {
          const ending = entered.get(step.id)!.end(step.error ? status.INTERNAL : status.OK);
          // Sentinel lets an older call decide the half-open state. We wait for the probe,
          // so from here on the two differ.
          if (before === 'halfOpen' && ending !== probe) {
            return assert.equal(breaker().state, 'halfOpen');
          }
        }
        assert.equal(breaker().state, STATES[step.state], `step ${index}`);
      }
    });
  }
});
