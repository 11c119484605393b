import { Metadata, status } from '@grpc/grpc-js';
import type { InterceptingListener, StatusObject } from '@grpc/grpc-js';
import { SLOWEST_PACE } from '../balancer/baseline';
import type { MethodBaseline } from '../balancer/baseline';
import type { FleetInstance } from '../balancer/instance';
import { Lease, outcomeOf } from '../balancer/lease';
import type { Outcome } from '../balancer/lease';
import { attachTicket } from '../balancer/ticket';
import type { Ticket } from '../balancer/ticket';
import type { GrpcCall } from '../support/grpc-internals';
import { setTimeoutHeader } from '../support/headers';
import type { AttemptKind, AttemptObserver } from '../telemetry/observer';
import { AttemptTimer } from './attempt-timer';
import type { Phase, TimeLimits } from './attempt-timer';
import type { Call } from './call';
import { RequestPump } from './request-pump';
import { CHANNEL_CLOSED } from './transport';
import type { Transport } from './transport';

export type Cause = 'readTimeout' | 'connectTimeout';

export interface AttemptOwner extends TimeLimits {
  readonly call: Call;
  readonly transport: Transport;
  /** Undefined for a stream. */
  readonly baseline: MethodBaseline | undefined;
  readonly tried: readonly FleetInstance[];
  attemptSent(attempt: Attempt): void;
  attemptHeaders(attempt: Attempt, headers: Metadata): void;
  attemptMessage(attempt: Attempt, bytes: Buffer): void;
  attemptEnded(attempt: Attempt, result: StatusObject, cause: Cause | undefined): void;
}

// grpc-js picks again without end when a stream cannot be opened.
const MOST_PICKS = 5;
// A server's own timer for the attempt may beat ours by its rounding.
const SERVER_TIMER_SLACK_MS = 2;
const LOST = 'Another attempt answered first';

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
  /** A unary response that waits for its status, so that losing the status does not fail the call. */
  reply: Buffer | undefined = undefined;
  connectionLost = false;
  connectionMayBeLost = false;
  done = false;
  readonly metadata: Metadata;
  readonly waitForReady: boolean;
  readonly tried: readonly FleetInstance[];
  readonly pace: number;
  private readonly timer: AttemptTimer;
  private lease: Lease | undefined = undefined;
  private observer: AttemptObserver | undefined;
  private sentAt = 0;
  private picks = 0;
  private gotHeaders = false;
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
    this.tried = owner.tried;
    this.pace = owner.baseline?.pace ?? SLOWEST_PACE;
    this.timer = new AttemptTimer(owner, this);
    this.observer = observer?.attempt(number, kind, this.metadata);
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
    const { call, transport } = this.owner;
    const { method } = call.plan;
    const launchedAt = transport.fleet ? 0 : this.owner.clock.now();
    // Our picker sets the timeout as it sends. Under any other, grpc-js has to.
    const deadline = transport.fleet ? Infinity : Date.now() + Math.ceil(this.timeLeft());
    const inner = (this.inner = transport.open(method.path, deadline, call.options.host));
    if (!inner) return this.end(ownStatus(status.UNAVAILABLE, CHANNEL_CLOSED));
    if (call.credentials) inner.setCredentials(call.credentials);
    attachTicket(this.metadata, this, this.waitForReady);
    inner.start(this.metadata, this);
    this.pump = new RequestPump(call.outbox, inner, method.requestStream);
    if (call.reading) inner.startRead();
    this.pump.flush();
    // From before grpc-js's timer began, so that its expiry is known for a read timeout.
    if (!transport.fleet) this.sent(launchedAt);
  }

  queued(): void {
    this.release('unsent');
    this.timer.awaitConnection(this.waitForReady, this.owner.clock.now());
  }

  picked(instance: FleetInstance): void {
    const { transport, baseline, clock } = this.owner;
    const now = clock.now();
    this.release('unsent');
    this.instance = instance;
    this.lease = new Lease(instance, baseline, now);
    this.observer?.picked(instance, transport.fleet?.settings.rule.name);
    if (++this.picks >= MOST_PICKS) {
      this.fault = `The call could not be started in ${this.picks} tries, last on ${instance.address}`;
    }
    this.timer.awaitCredentials(now);
  }

  sending(headers: Metadata): void {
    const left = this.timeLeft();
    if (left !== Infinity) setTimeoutHeader(headers, left);
  }

  sent(at = this.owner.clock.now()): void {
    this.wasSent = true;
    this.sentAt = at;
    this.timer.awaitAnswer(this.sentAt);
    this.owner.attemptSent(this);
  }

  timedOut(phase: Phase): void {
    const { readTimeout, connectTimeout, transport } = this.owner;
    if (phase === 'answer') {
      const details = `No answer within readTimeout (${readTimeout} ms)`;
      this.cancel(ownStatus(status.DEADLINE_EXCEEDED, details), 'readTimeout');
    } else if (phase === 'connection') {
      const why = transport.awaitsServerList ? ': there is no server list yet' : '';
      const details = `No connection to ${transport.channel.getTarget()} within connectTimeout (${connectTimeout} ms)${why}`;
      this.cancel(ownStatus(status.UNAVAILABLE, details), 'connectTimeout');
    } else if (phase === 'dismissal') {
      this.cancel(lost());
    } else {
      const details = `Call credentials took longer than ${Math.max(readTimeout, connectTimeout)} ms`;
      this.cancel(ownStatus(status.UNAVAILABLE, details));
    }
  }

  onReceiveMetadata(headers: Metadata): void {
    if (this.done || this.abandoned) return;
    this.gotHeaders = true;
    if (!this.owner.baseline) {
      this.answering = true;
      this.lease?.streaming();
    }
    this.owner.attemptHeaders(this, headers);
  }

  onReceiveMessage(bytes: Buffer): void {
    if (!this.done && !this.abandoned) this.owner.attemptMessage(this, bytes);
  }

  onReceiveStatus(result: StatusObject): void {
    const cutShort = result.code === status.DEADLINE_EXCEEDED || result.code === status.CANCELLED;
    const late =
      cutShort && this.wasSent && this.waited() >= this.owner.readTimeout - SERVER_TIMER_SLACK_MS;
    if (late) return this.timedOut('answer');
    if (!this.wasResetUnseen(result)) return this.end(result);
    this.connectionLost = true;
    this.end(ownStatus(status.UNAVAILABLE, 'Connection dropped'));
  }

  /** Ends it now, and tells the server. */
  cancel(result: StatusObject, cause?: Cause): void {
    if (this.done) return;
    if (this.inner) this.owner.transport.cancel(this.inner, result);
    this.end(result, cause);
  }

  /** Another attempt has won. This one runs on unheard until it ends or is cancelled. */
  abandon(): void {
    this.abandoned = true;
    this.fault = LOST;
    this.timer.awaitDismissal(this.owner.clock.now());
    this.observer?.ended(lost(), 'abandoned');
    this.observer = undefined;
  }

  private end(result: StatusObject, cause?: Cause): void {
    if (this.done) return;
    const { transport } = this.owner;
    this.done = true;
    this.fault = 'The call has ended';
    this.timer.clear();
    this.pump?.stop();
    if (!this.inner) transport.stopWaiting(this);
    this.release(this.outcome(result.code, cause));
    const address = this.observer && this.inner && transport.foreignPeer(this.inner);
    if (address) this.observer?.picked({ address });
    this.observer?.ended(result, cause);
    if (!this.abandoned) this.owner.attemptEnded(this, result, cause);
  }

  /** Another balancer hides its connections. But a server's own status has headers, or is in them. */
  private wasResetUnseen({ code, metadata }: StatusObject): boolean {
    if (this.owner.transport.fleet || code !== status.CANCELLED || this.gotHeaders) return false;
    return metadata.get('content-type').length === 0;
  }

  private outcome(code: status, cause: Cause | undefined): Outcome {
    if (!this.wasSent) return 'unsent';
    // A stream that has answered and then runs out of time is no sign of a sick server.
    if (cause === 'readTimeout') return this.answering ? 'cancelled' : 'readTimeout';
    if (code !== status.DEADLINE_EXCEEDED || this.answering) return outcomeOf(code, 0);
    // A deadline ran out on this instance only if most of it was spent here.
    const { timeLimit } = this.owner.call.options;
    return outcomeOf(code, this.waited() > timeLimit / 2 ? timeLimit : 0);
  }

  private release(outcome: Outcome): void {
    this.lease?.settle(outcome);
    this.lease = undefined;
  }

  private waited(): number {
    return this.owner.clock.now() - this.sentAt;
  }

  private timeLeft(): number {
    const { readTimeout, deadline, clock } = this.owner;
    return Math.min(readTimeout, deadline - clock.now());
  }
}

export function lost(): StatusObject {
  return ownStatus(status.CANCELLED, LOST);
}

function ownStatus(code: status, details: string): StatusObject {
  return { code, details, metadata: new Metadata() };
}
