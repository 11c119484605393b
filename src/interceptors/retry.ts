import { status } from '@grpc/grpc-js';
import type { Metadata, StatusObject } from '@grpc/grpc-js';
import type { MethodBaseline } from '../balancer/baseline';
import type { FleetInstance } from '../balancer/instance';
import { isStandardHedge } from '../config/policy';
import type { Clock, Timer } from '../support/clock';
import type { GrpcCall } from '../support/grpc-internals';
import { readTimeoutOf } from '../support/read-timeout';
import type { AttemptKind } from '../telemetry/observer';
import { Attempt } from './attempt';
import type { AttemptOwner, Cause } from './attempt';
import type { Call, Sender } from './call';
import { addressesOf, finalStatus } from './ending';
import type { Ending } from './ending';
import { Hedger } from './hedge';
import type { HedgeOwner } from './hedge';
import type { HedgeTiming } from './hedge-timing';
import type { Losers } from './losers';
import { pushbackOf, RetryPlan } from './retry-plan';
import type { Transport } from './transport';

/** What the calls of one method share. */
export interface Route {
  readonly transport: Transport;
  readonly losers: Losers;
  readonly isUnary: boolean;
  readonly baseline: MethodBaseline | undefined;
  readonly hedgeTiming: HedgeTiming | undefined;
}

const BUDGET_SPENT = 'the retry budget is spent';
const RESPONDING = 'its response had begun';

/** The last stage: runs a call's attempts until one answers or no other is allowed. */
export class AttemptLoop implements Sender, AttemptOwner, HedgeOwner {
  readonly transport: Transport;
  readonly baseline: MethodBaseline | undefined;
  readonly clock: Clock;
  readonly connectTimeout: number;
  readonly readTimeout: number;
  readonly deadline: number;
  readonly tried: FleetInstance[] = [];
  active: Attempt[] = [];
  current: GrpcCall | undefined = undefined;
  private attempts = 0;
  private toldToStop = false;
  /** Why the call must stay with the attempt that it has. */
  private commitment: string | undefined = undefined;
  private readonly idempotent: boolean;
  private readonly hedger: Hedger | undefined = undefined;
  private plan: RetryPlan | undefined = undefined;
  private lastFailure: Ending | undefined = undefined;
  private backoff: Timer | undefined = undefined;

  constructor(
    readonly call: Call,
    private readonly route: Route,
  ) {
    const { policy } = call.plan;
    const { timeLimit } = call.options;
    this.transport = route.transport;
    this.baseline = route.baseline;
    this.clock = route.transport.environment.clock;
    this.connectTimeout = route.transport.connectTimeout;
    this.deadline = call.options.deadline;
    this.readTimeout = readTimeoutOf(policy, timeLimit);
    this.idempotent = policy.idempotent ?? call.metadata.getOptions().idempotentRequest === true;
    if (policy.hedge && route.hedgeTiming && this.idempotent) {
      const limit = Math.min(timeLimit, this.readTimeout);
      this.hedger = new Hedger(this, policy.hedge, route.hedgeTiming, limit);
    }
  }

  get onTheWire(): boolean {
    return this.active.some((attempt) => attempt.wasSent);
  }

  private get hedgesByStandard(): boolean {
    return isStandardHedge(this.call.plan.policy.hedge);
  }

  run(): void {
    const { call, transport } = this;
    call.sender = this;
    call.onEnd((result) => this.stop(result));
    transport.budget.countCall(this.clock.now());
    this.begin('first', undefined);
  }

  flush(): void {
    for (const attempt of this.active) attempt.pump?.flush();
    if (this.call.outbox.overflowed && !this.commitment && this.onTheWire)
      this.commitIfBound(this.active[0]!);
  }

  read(): void {
    for (const attempt of this.active) attempt.inner?.startRead();
  }

  describe(): string {
    const on = addressesOf(this.tried);
    if (this.onTheWire) return on ? `on ${on}` : 'waiting for an answer';
    const needed = this.transport.awaitsServerList ? 'a server list' : 'a connection';
    const waiting = this.active.length > 0 ? `waiting for ${needed}` : 'waiting to retry';
    return on ? `${waiting}, after ${on}` : waiting;
  }

  mayHedge(): boolean {
    const { fleet, throttle, closed } = this.transport;
    if (closed || this.toldToStop || !throttle.allows || this.isExhausted()) return false;
    return fleet?.selector.hasUntried(this.tried) ?? true;
  }

  hedge(): void {
    this.begin('hedge', undefined);
  }

  attemptSent(attempt: Attempt): void {
    if (attempt.instance) this.tried.push(attempt.instance);
    this.hedger?.attemptSent();
    this.commitIfBound(attempt);
  }

  attemptHeaders(attempt: Attempt, headers: Metadata): void {
    attempt.headers = headers;
    if (!this.route.isUnary || this.commitment) this.commit(attempt, RESPONDING);
  }

  attemptMessage(attempt: Attempt, bytes: Buffer): void {
    const { call } = this;
    const limit = call.plan.policy.maxResponseMessageBytes;
    if (bytes.length > limit) {
      const details = `Response of ${bytes.length} bytes exceeds maxResponseMessageBytes (${limit})`;
      return call.fail(status.RESOURCE_EXHAUSTED, details);
    }
    if (this.route.isUnary && !this.commitment && !attempt.reply) {
      attempt.reply = bytes;
      // If the server sends a second message, its status comes only once that has been read.
      attempt.inner?.startRead();
    } else {
      this.commit(attempt, RESPONDING);
      call.deliver(bytes);
    }
  }

  attemptEnded(attempt: Attempt, result: StatusObject, cause: Cause | undefined): void {
    if (this.call.ended) return;
    const hasElder = this.active[0] !== attempt;
    this.active = this.active.filter((other) => other !== attempt);
    const failure = { attempt, result, cause };
    const { policy } = this.call.plan;
    // Only the server's own word on a reply is final.
    if (attempt.reply && !cause && !attempt.connectionMayBeLost) {
      this.hedger?.answered();
      this.commit(attempt, RESPONDING);
    }
    if (result.code === status.OK) {
      this.transport.throttle.succeeded();
      return this.finish(failure);
    }
    if (!attempt.wasSent) return this.neverLeft(failure);
    this.lastFailure = failure;
    const retryable =
      cause === 'readTimeout'
        ? policy.retriesReadTimeout
        : policy.retryableStatusCodes.has(result.code);
    // An optional extra attempt must not fail a call that would have succeeded without it.
    if (!retryable && hasElder && !this.commitment && !this.hedgesByStandard) return;
    if (!retryable) return this.finish(failure);
    this.transport.throttle.failed();
    const obstacle = this.retry(failure);
    // A hedge that is still in flight may yet answer.
    if (obstacle && this.active.length === 0) this.giveUp(failure, obstacle);
  }

  /** grpc-js has already moved such an attempt, for free, through every instance it could reach. */
  private neverLeft(failure: Ending): void {
    const { result, cause } = failure;
    const { lastFailure } = this;
    if (this.active.length > 0 || this.backoff) return;
    if (result.code !== status.UNAVAILABLE) return this.finish(failure);
    // Retries that are under way, or a standard policy's, go on through a short outage.
    const persists = !cause && (lastFailure !== undefined || this.call.plan.policy.retriesOutage);
    if (persists && this.retry(failure) === undefined) return;
    // The details may be a credentials plugin's own text, which must stay out of spans.
    if (lastFailure) this.giveUp(lastFailure, 'the retry could not be sent', result.details);
    else this.finish(failure);
  }

  /** Starts or schedules a retry, or returns why there will be none. */
  private retry(failure: Ending): string | undefined {
    const { call, transport, clock } = this;
    if (this.commitment) return this.commitment;
    if (transport.closed) return 'the channel is closed';
    const pushback = pushbackOf(failure.result);
    if (pushback !== undefined) this.hedger?.stop();
    this.toldToStop ||= Number.isNaN(pushback);
    if (this.toldToStop) {
      this.backoff?.cancel();
      this.backoff = undefined;
      return 'the server asked for no retry';
    }
    if (this.backoff) return undefined;
    const plan = (this.plan ??= new RetryPlan(call.plan.policy, transport));
    const { instance } = failure.attempt;
    const step = this.isExhausted() ? undefined : plan.next(instance);
    if (!step) return 'no attempts are left';
    const delay = plan.delay(step, this.tried, pushback);
    if (clock.now() + delay >= call.options.deadline) return 'the deadline is too near';
    if (!transport.throttle.allows) return 'retryThrottling has stopped retries';
    if (!transport.budget.spend(call.plan.policy.retryBudget, clock.now())) return BUDGET_SPENT;

    const go = (): void => {
      this.backoff = undefined;
      // The instance may have gone, or come back, during the wait.
      const now = plan.next(instance)!;
      plan.take(now);
      this.begin(now.kind, now.pinned);
    };
    if (delay === 0) {
      go();
    } else {
      this.hedger?.stop();
      call.observer?.backingOff(delay);
      this.backoff = clock.after(delay, go);
    }
    return undefined;
  }

  private isExhausted(): boolean {
    return this.hedgesByStandard && this.attempts >= this.call.plan.policy.hedge!.maxAttempts;
  }

  private begin(kind: AttemptKind, pinned: FleetInstance | undefined): void {
    const attempt = new Attempt(this, ++this.attempts, kind, pinned);
    this.active.push(attempt);
    attempt.start();
    this.current = attempt.inner;
  }

  /** Once sent, an attempt that could not be repeated is the call's last. */
  private commitIfBound(attempt: Attempt): void {
    if (!this.idempotent) this.commit(attempt, 'the method is not idempotent');
    else if (this.call.outbox.overflowed)
      this.commit(attempt, 'it was too large to keep for replay');
  }

  private commit(attempt: Attempt, reason: string): void {
    if (!this.commitment) {
      this.commitment = reason;
      this.current = attempt.inner;
      this.hedger?.stop();
      this.backoff?.cancel();
      if (this.active.length > 1 || this.active[0] !== attempt) {
        for (const other of this.active) if (other !== attempt) this.route.losers.dismiss(other);
        this.active = attempt.done ? [] : [attempt];
      }
      // A lone request stays: grpc-js may pick again, and the rule may need a field of it.
      const taken = this.call.plan.method.requestStream ? (attempt.pump?.next ?? 0) : 0;
      if (!this.route.isUnary) this.call.outbox.dropBefore(taken);
    }
    const { headers, reply } = attempt;
    attempt.headers = attempt.reply = undefined;
    if (headers) this.call.listener.onReceiveMetadata(headers);
    if (reply) this.call.deliver(reply);
  }

  private giveUp(failure: Ending, reason: string, details = reason): void {
    this.call.observer?.notRetried(reason, reason === BUDGET_SPENT);
    this.finish(failure, details);
  }

  private finish(ending: Ending, notRetried?: string): void {
    this.commit(ending.attempt, 'it has ended');
    this.call.end(finalStatus(ending, this.tried, notRetried));
  }

  private stop(result: StatusObject): void {
    this.hedger?.stop();
    this.backoff?.cancel();
    for (const attempt of this.active) attempt.cancel(result);
  }
}
