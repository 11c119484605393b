import { Metadata, status } from '@grpc/grpc-js';
import type { InterceptingListener, StatusObject } from '@grpc/grpc-js';
import { SLOWEST_PACE } from '../balancer/baseline';
import type { MethodBaseline } from '../balancer/baseline';
import type { FleetInstance } from '../balancer/instance';
import { Lease } from '../balancer/lease';
import type { Outcome } from '../balancer/lease';
import { outcomeOf } from '../balancer/stream-tap';
import { attachTicket } from '../balancer/ticket';
import type { Ticket } from '../balancer/ticket';
import type { GrpcCall } from '../support/grpc-internals';
import { setTimeoutHeader } from '../support/headers';
import type { AttemptKind, AttemptObserver } from '../telemetry/observer';
import { AttemptTimer } from './attempt-timer';
import type { Call } from './call';
import { RequestPump } from './request-pump';
import type { Transport } from './transport';

export type Cause = 'readTimeout' | 'connectTimeout';

export interface AttemptOwner {
  readonly call: Call;
  readonly transport: Transport;
  /** Undefined for a stream. */
  readonly baseline: MethodBaseline | undefined;
  readonly readTimeout: number;
  readonly tried: readonly FleetInstance[];
  attemptSent(attempt: Attempt): void;
  attemptHeaders(attempt: Attempt, headers: Metadata): void;
  attemptMessage(attempt: Attempt, bytes: Buffer): void;
  attemptEnded(attempt: Attempt, result: StatusObject, cause: Cause | undefined): void;
}

// grpc-js picks again without end when a stream cannot be opened.
const MOST_UNSENT_PICKS = 5;
// A server's own timer for the attempt may beat ours by its rounding.
const SERVER_TIMER_SLACK_MS = 2;

/** One try of a call: one grpc-js call, on at most one instance, under its own timeout. */
export class Attempt implements Ticket, InterceptingListener {
  fault: string | undefined = undefined;
  inner: GrpcCall | undefined = undefined;
  pump: RequestPump | undefined = undefined;
  /** Where it was picked to go. Undefined over a balancer that is not ours. */
  instance: FleetInstance | undefined = undefined;
  /** A server may have run it. This never goes back to false. */
  wasSent = false;
  /** Response headers that the caller has not been given. */
  headers: Metadata | undefined = undefined;
  connectionLost = false;
  done = false;
  readonly metadata: Metadata;
  readonly waitForReady: boolean;
  private lease: Lease | undefined = undefined;
  private observer: AttemptObserver | undefined;
  private timer: AttemptTimer | undefined = undefined;
  private connectBy: number | undefined = undefined;
  private sentAt = 0;
  private picks = 0;
  private answering = false;
  private abandoned = false;

  constructor(
    private readonly owner: AttemptOwner,
    number: number,
    kind: AttemptKind,
    readonly pinned: FleetInstance | undefined,
  ) {
    const { metadata, observer, plan } = owner.call;
    // grpc-js copies the metadata at once, so an attempt that adds nothing needs no copy.
    this.metadata = number === 1 && !observer ? metadata : metadata.clone();
    if (number > 1) this.metadata.set('grpc-previous-rpc-attempts', String(number - 1));
    this.waitForReady = metadata.getOptions().waitForReady ?? plan.policy.waitForReady;
    this.observer = observer?.attempt(number, kind, this.metadata);
  }

  get tried(): readonly FleetInstance[] {
    return this.owner.tried;
  }

  get pace(): number {
    return this.owner.baseline?.pace ?? SLOWEST_PACE;
  }

  request(): unknown {
    return this.owner.call.request();
  }

  parentPeer(): string | undefined {
    return this.owner.call.options.parent?.getPeer();
  }

  start(): void {
    const { transport } = this.owner;
    if (transport.isReady) return this.launch();
    this.queued();
    if (transport.fleet) this.launch();
    else transport.launchWhenConnected(this);
  }

  launch(): void {
    const { call, transport, readTimeout } = this.owner;
    const { method } = call.plan;
    // Our picker sets the timeout as it sends. Under any other, grpc-js has to.
    const limit = transport.fleet
      ? Infinity
      : Math.min(readTimeout, call.options.deadline - this.now());
    try {
      this.inner = transport.channel.createCall(
        method.path,
        Date.now() + Math.ceil(limit),
        call.options.host,
        null,
        0,
      );
    } catch {
      return this.end(ownStatus(status.UNAVAILABLE, 'The channel is closed'));
    }
    if (call.credentials) this.inner.setCredentials(call.credentials);
    attachTicket(this.metadata, this, this.waitForReady);
    this.inner.start(this.metadata, this);
    this.pump = new RequestPump(call.outbox, this.inner, method.requestStream);
    if (call.reading) this.inner.startRead();
    this.pump.flush();
    if (!transport.fleet) this.sent();
  }

  queued(): void {
    if (this.done) return;
    this.release('unsent');
    const now = this.now();
    this.connectBy ??= this.waitForReady ? Infinity : now + this.owner.transport.connectTimeout;
    this.timer?.clear();
    this.setTimer(this.connectBy, now);
  }

  picked(instance: FleetInstance): void {
    if (this.done) return;
    const { transport, baseline, readTimeout } = this.owner;
    const now = this.now();
    this.release('unsent');
    this.instance = instance;
    this.lease = new Lease(instance, baseline, now);
    this.observer?.picked(instance, transport.fleet?.settings.rule.name);
    if (++this.picks >= MOST_UNSENT_PICKS) {
      this.fault = `The call could not be started in ${this.picks} tries, last on ${instance.address}`;
    }
    // Until it is sent, this bounds the wait for call credentials.
    this.startReadTimer(now, readTimeout);
  }

  sending(headers: Metadata): void {
    const left = Math.min(this.owner.readTimeout, this.owner.call.options.deadline - this.now());
    if (left !== Infinity) setTimeoutHeader(headers, left);
  }

  sent(): void {
    this.wasSent = true;
    this.sentAt = this.now();
    this.startReadTimer(this.sentAt, this.owner.readTimeout);
    this.owner.attemptSent(this);
  }

  timerExpired(): void {
    const { readTimeout, transport } = this.owner;
    const { connectTimeout } = transport;
    const { lease } = this;
    if (this.wasSent && (lease || !transport.fleet))
      return this.cancel(this.timeoutStatus(), 'readTimeout');
    const patience = Math.max(readTimeout, connectTimeout);
    const now = this.now();
    if (lease && now + 1 < lease.startedAt + patience)
      return this.setTimer(lease.startedAt + patience, now);
    const details = lease
      ? `Call credentials took longer than ${patience} ms`
      : `No connection to ${transport.channel.getTarget()} within connectTimeout (${connectTimeout} ms)`;
    this.cancel(ownStatus(status.UNAVAILABLE, details), lease ? undefined : 'connectTimeout');
  }

  onReceiveMetadata(headers: Metadata): void {
    if (this.done || this.abandoned) return;
    if (!this.owner.baseline) this.streaming();
    this.owner.attemptHeaders(this, headers);
  }

  onReceiveMessage(bytes: Buffer): void {
    if (!this.done && !this.abandoned) this.owner.attemptMessage(this, bytes);
  }

  onReceiveStatus(result: StatusObject): void {
    const { code } = result;
    const cutShort = code === status.DEADLINE_EXCEEDED || code === status.CANCELLED;
    if (!cutShort || !this.wasSent) return this.end(result);
    const timedOut = this.now() - this.sentAt >= this.owner.readTimeout - SERVER_TIMER_SLACK_MS;
    if (timedOut) this.end(this.timeoutStatus(), 'readTimeout');
    else this.end(result);
  }

  /** Ends it now, and tells the server. */
  cancel(result: StatusObject, cause?: Cause): void {
    if (this.done) return;
    this.inner?.cancelWithStatus(result.code, result.details);
    this.end(result, cause);
  }

  /** Another attempt has won. This one runs on unheard until it ends or is cancelled. */
  abandon(result: StatusObject): void {
    this.abandoned = true;
    this.observer?.ended(result, 'abandoned');
    this.observer = undefined;
  }

  private end(result: StatusObject, cause?: Cause): void {
    if (this.done) return;
    this.done = true;
    this.timer?.clear();
    this.pump?.stop();
    if (!this.inner) this.owner.transport.stopWaiting(this);
    this.release(this.outcome(result.code, cause));
    if (this.observer && !this.owner.transport.fleet) {
      const address = this.inner?.getPeer();
      if (
        address &&
        address !== 'unknown' &&
        address !== this.owner.transport.channel.getTarget()
      ) {
        this.observer.picked({ address });
      }
    }
    this.observer?.ended(result, cause);
    if (!this.abandoned) this.owner.attemptEnded(this, result, cause);
  }

  private outcome(code: status, cause: Cause | undefined): Outcome {
    if (!this.wasSent) return 'unsent';
    // A stream that has answered and then runs out of time is no sign of a sick server.
    if (cause === 'readTimeout') return this.answering ? 'cancelled' : 'readTimeout';
    if (code !== status.DEADLINE_EXCEEDED || this.answering) return outcomeOf(code, 0);
    // A deadline ran out on this instance only if most of it was spent here.
    const { timeLimit } = this.owner.call.options;
    return outcomeOf(code, this.now() - this.sentAt > timeLimit / 2 ? timeLimit : 0);
  }

  private streaming(): void {
    this.answering = true;
    this.lease?.streaming();
  }

  private timeoutStatus(): StatusObject {
    const details = `No answer within readTimeout (${this.owner.readTimeout} ms)`;
    return ownStatus(status.DEADLINE_EXCEEDED, details);
  }

  private startReadTimer(now: number, readTimeout: number): void {
    // The call's own timer covers a read timeout that would come after its deadline.
    if (now + readTimeout < this.owner.call.options.deadline) this.setTimer(now + readTimeout, now);
    else this.timer?.clear();
  }

  private setTimer(endsAt: number, now: number): void {
    (this.timer ??= new AttemptTimer(this.owner.transport.environment.clock, this)).set(
      endsAt,
      now,
    );
  }

  private release(outcome: Outcome): void {
    this.lease?.settle(outcome);
    this.lease = undefined;
  }

  private now(): number {
    return this.owner.transport.environment.clock.now();
  }
}

export function ownStatus(code: status, details: string): StatusObject {
  return { code, details, metadata: new Metadata() };
}
