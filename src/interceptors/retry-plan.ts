/** Decides whether, where and when a failed attempt is followed by another. */
import type { StatusObject } from '@grpc/grpc-js';
import type { FleetInstance } from '../balancer/instance';
import type { MethodPolicy } from '../config/policy';
import { backoffDelay } from '../support/backoff';
import type { Transport } from './transport';

interface Step {
  readonly kind: 'same_instance' | 'next_server';
  /** The instance to return to. */
  readonly pinned: FleetInstance | undefined;
  /** It is charged to `maxAutoRetriesNextServer`. */
  readonly isMove: boolean;
}

/** The server's `grpc-retry-pushback-ms`: a wait, NaN for "do not retry", or undefined for none. */
export function pushbackOf({ metadata }: StatusObject): number | undefined {
  const values = metadata.get('grpc-retry-pushback-ms');
  if (values.length === 0) return undefined;
  return values.length === 1 && /^\d{1,10}$/.test(String(values[0])) ? Number(values[0]) : NaN;
}

/** Counts one call's retries as Ribbon does: 1 and 1 give A, A, B, B. */
export class RetryPlan {
  private retriesHere = 0;
  private moves = 0;
  private backoffs = 0;

  constructor(
    private readonly policy: MethodPolicy,
    private readonly transport: Transport,
  ) {}

  /** What may follow a failure on `instance`. Nothing is counted until `take`. */
  next(instance: FleetInstance | undefined): Step | undefined {
    const mayMove = this.moves < this.policy.maxAutoRetriesNextServer;
    const move: Step = { kind: 'next_server', pinned: undefined, isMove: true };
    if (this.retriesHere >= this.policy.maxAutoRetries) return mayMove ? move : undefined;
    if (!instance || instance.reachable)
      return { kind: 'same_instance', pinned: instance, isMove: false };
    // The instance is gone. With no move left, the retry that it was owed goes elsewhere.
    return { ...move, isMove: mayMove };
  }

  take({ isMove }: Step): void {
    this.retriesHere = isMove ? 0 : this.retriesHere + 1;
    if (isMove) this.moves++;
  }

  delay(step: Step, tried: readonly FleetInstance[], pushback: number | undefined): number {
    const { fleet, environment } = this.transport;
    if (pushback !== undefined) {
      this.backoffs = 0;
      return pushback;
    }
    if (step.kind === 'next_server' && fleet?.selector.hasUntried(tried)) return 0;
    return backoffDelay(this.policy.retryBackoff, this.backoffs++, environment.random);
  }
}
