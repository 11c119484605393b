/** The measurements of one call and its attempts. */
import { status } from '@grpc/grpc-js';
import type { Metadata, StatusObject } from '@grpc/grpc-js';
import type { Attributes } from '@opentelemetry/api';
import type { Clock } from '../support/clock';
import type { Method } from '../support/method';
import { fullName, methodAttributes, statusName } from './attributes';
import type { AttemptKind, AttemptObserver, CallObserver } from './observer';
import type { TargetMetrics } from './target-metrics';

interface Outcome {
  readonly call: Attributes;
  readonly attempt: Attributes;
}

/** The attributes of one method's series, each worked out once. */
export class MethodSeries {
  readonly attempt: Attributes;
  private readonly call: Attributes;
  private readonly outcomes = new Map<string, Outcome>();

  constructor(target: string, method: Method) {
    this.attempt = { 'grpc.method': fullName(method), 'grpc.target': target };
    this.call = methodAttributes(target, method);
  }

  outcome(code: status): Outcome {
    const name = statusName(code);
    let outcome = this.outcomes.get(name);
    if (!outcome) {
      const error = code !== status.OK && { 'error.type': name };
      outcome = {
        call: { ...this.call, 'rpc.status_code': name, ...error },
        attempt: { ...this.attempt, 'grpc.status': name },
      };
      this.outcomes.set(name, outcome);
    }
    return outcome;
  }
}

/** Passes everything on to `trace`, since a call has one observer. */
export class CallMetrics implements CallObserver {
  private readonly startedAt: number;
  /** The instance that is charged with the next retry or hedge. */
  private culprit: string | undefined = undefined;

  constructor(
    private readonly metrics: TargetMetrics,
    private readonly series: MethodSeries,
    private readonly clock: Clock,
    private readonly trace: CallObserver | undefined,
  ) {
    this.startedAt = clock.now();
  }

  attempt(number: number, kind: AttemptKind, metadata: Metadata): AttemptObserver {
    const { metrics, series, clock } = this;
    const { instruments } = metrics;
    instruments.attemptsStarted.add(1, series.attempt);
    if (kind === 'hedge') {
      instruments.hedges.add(1, metrics.instance(this.culprit));
    } else if (kind !== 'first') {
      const attributes = { ...metrics.instance(this.culprit), 'ribbon.attempt.kind': kind };
      instruments.retries.add(1, attributes);
    }
    const trace = this.trace?.attempt(number, kind, metadata);
    const startedAt = clock.now();
    let address: string | undefined;
    return {
      picked: (instance, rule) => {
        this.culprit = address = instance.address;
        trace?.picked(instance, rule);
      },
      ended: (result, cause) => {
        this.culprit = address;
        const seconds = (clock.now() - startedAt) / 1000;
        instruments.attemptDuration.record(seconds, series.outcome(result.code).attempt);
        if (cause === 'readTimeout') instruments.readTimeouts.add(1, metrics.instance(address));
        trace?.ended(result, cause);
      },
    };
  }

  waited(limit: string, milliseconds: number): void {
    const attributes = this.metrics.named('limit', limit);
    this.metrics.instruments.limitWait.record(milliseconds / 1000, attributes);
    this.trace?.waited(limit, milliseconds);
  }

  refused(by: 'limit' | 'breaker', name: string): void {
    this.metrics.instruments[`${by}Refusals`].add(1, this.metrics.named(by, name));
    this.trace?.refused(by, name);
  }

  backingOff(milliseconds: number): void {
    this.trace?.backingOff(milliseconds);
  }

  notRetried(reason: string, deniedByBudget: boolean): void {
    if (deniedByBudget) this.metrics.instruments.retriesDenied.add(1, this.metrics.attributes);
    this.trace?.notRetried(reason, deniedByBudget);
  }

  end(result: StatusObject): void {
    const seconds = (this.clock.now() - this.startedAt) / 1000;
    this.metrics.instruments.callDuration.record(seconds, this.series.outcome(result.code).call);
  }
}
