/** Every metric. docs/metrics.md describes each, and a test keeps the two in step. */
import { ValueType } from '@opentelemetry/api';
import type { Counter, Histogram, Meter, ObservableUpDownCounter } from '@opentelemetry/api';

// The RPC conventions' buckets, and two below them: calls within a cluster often take under 5 ms.
const SECONDS = [
  0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10,
];

type Durations = 'callDuration' | 'attemptDuration' | 'limitWait';
type InstanceCounters = 'connectTimeouts' | 'readTimeouts' | 'retries' | 'hedges' | 'ejections';
type OtherCounters = 'attemptsStarted' | 'retriesDenied' | 'limitRefusals' | 'breakerRefusals';
type Levels = 'activeCalls' | 'instances' | 'limitWaiting' | 'breakerState';

export type Instruments = Record<Durations, Histogram> &
  Record<InstanceCounters | OtherCounters, Counter> & {
    levels: Record<Levels, ObservableUpDownCounter>;
  };

export function createInstruments(meter: Meter): Instruments {
  const duration = (name: string, description: string): Histogram =>
    meter.createHistogram(name, {
      description,
      unit: 's',
      advice: { explicitBucketBoundaries: SECONDS },
    });
  const counter = (name: string, unit: string, description: string): Counter =>
    meter.createCounter(name, { description, unit, valueType: ValueType.INT });
  const level = (name: string, unit: string, description: string): ObservableUpDownCounter =>
    meter.createObservableUpDownCounter(name, { description, unit, valueType: ValueType.INT });

  return {
    callDuration: duration('rpc.client.call.duration', 'Time per call, with waits and retries'),
    attemptsStarted: counter('grpc.client.attempt.started', '{attempt}', 'Attempts started'),
    attemptDuration: duration('grpc.client.attempt.duration', 'Time per attempt'),
    connectTimeouts: counter('ribbon.connect_timeouts', '{timeout}', 'Dials that timed out'),
    readTimeouts: counter('ribbon.read_timeouts', '{timeout}', 'Attempts that timed out'),
    retries: counter('ribbon.retries', '{attempt}', 'Retries, by the instance that failed'),
    hedges: counter('ribbon.hedges', '{attempt}', 'Hedges, by the instance that was slow'),
    ejections: counter('ribbon.ejections', '{ejection}', 'Ejections of an instance'),
    retriesDenied: counter('ribbon.retries_denied', '{attempt}', 'Retries denied by the budget'),
    limitRefusals: counter('ribbon.limit.refusals', '{call}', 'Calls refused by a limit'),
    limitWait: duration('ribbon.limit.wait.duration', "Time spent in a limit's queue"),
    breakerRefusals: counter('ribbon.breaker.refusals', '{call}', 'Calls refused by a breaker'),
    levels: {
      activeCalls: level('ribbon.active_calls', '{attempt}', 'Attempts in flight'),
      instances: level('ribbon.instances', '{instance}', 'Listed instances, by state'),
      limitWaiting: level('ribbon.limit.waiting', '{call}', "Calls in a limit's queue"),
      breakerState: level('ribbon.breaker.state', '{breaker}', '1 for the current state, else 0'),
    },
  };
}
