/** A span for a call, and a child for each attempt. */
import { status } from '@grpc/grpc-js';
import type { Metadata, StatusObject } from '@grpc/grpc-js';
import { SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import type { Attributes, Context, Span, SpanOptions, Tracer } from '@opentelemetry/api';
import type { Method } from '../support/method';
import { fullName, methodAttributes, splitAddress, statusName } from './attributes';
import type { AttemptKind, AttemptObserver, CallObserver } from './observer';
import { inject } from './propagation';

type Instance = Parameters<AttemptObserver['picked']>[0];
type Cause = Parameters<AttemptObserver['ended']>[1];

const CAUSES = {
  readTimeout: 'read_timeout',
  connectTimeout: 'connect_timeout',
  abandoned: 'abandoned',
} as const;

/** What all spans of one method have in common. */
export class MethodSpans {
  readonly callName: string;
  readonly attemptName: string;
  readonly options: SpanOptions;

  constructor(target: string, method: Method) {
    this.callName = fullName(method);
    this.attemptName = `${this.callName} attempt`;
    this.options = { kind: SpanKind.CLIENT, attributes: methodAttributes(target, method) };
  }
}

export class CallTrace implements CallObserver {
  /** The attempt that ended the call or, until one has, the latest to be given an instance. */
  decisive: AttemptTrace | undefined = undefined;

  /** `parent` holds `span`. Without a span of ours, it is the caller's context. */
  constructor(
    private readonly tracer: Tracer,
    private readonly method: MethodSpans,
    private readonly parent: Context,
    private readonly span: Span | undefined,
  ) {}

  attempt(number: number, kind: AttemptKind, metadata: Metadata): AttemptObserver {
    const span = this.tracer.startSpan(this.method.attemptName, this.method.options, this.parent);
    inject(trace.setSpan(this.parent, span), metadata);
    span.setAttribute('ribbon.attempt', number);
    span.setAttribute('ribbon.attempt.kind', kind);
    return new AttemptTrace(this, span);
  }

  waited(limit: string, milliseconds: number): void {
    this.addEvent('ribbon.waited', { 'ribbon.limit': limit, 'ribbon.wait': milliseconds / 1000 });
  }

  refused(by: 'limit' | 'breaker', name: string): void {
    this.addEvent('ribbon.refused', { [`ribbon.${by}`]: name });
  }

  backingOff(milliseconds: number): void {
    this.addEvent('ribbon.backoff', { 'ribbon.wait': milliseconds / 1000 });
  }

  notRetried(reason: string): void {
    this.addEvent('ribbon.not_retried', { 'ribbon.reason': reason });
  }

  end(result: StatusObject): void {
    if (!this.span) return;
    this.decisive?.describeInstance(this.span);
    endSpan(this.span, result.code, undefined);
  }

  private addEvent(name: string, attributes: Attributes): void {
    const span = trace.getSpan(this.parent);
    if (span?.isRecording()) span.addEvent(name, attributes);
  }
}

const peers = new WeakMap<Instance, ReturnType<typeof splitAddress>>();

class AttemptTrace implements AttemptObserver {
  private instance: Instance | undefined = undefined;
  private rule: string | undefined = undefined;

  constructor(
    private readonly call: CallTrace,
    private readonly span: Span,
  ) {}

  picked(instance: Instance, rule?: string): void {
    this.instance = instance;
    this.rule = rule;
    this.call.decisive = this;
  }

  ended(result: StatusObject, cause: Cause): void {
    if (this.instance && cause !== 'abandoned') this.call.decisive = this;
    if (!this.span.isRecording()) return;
    this.describeInstance(this.span);
    if (cause) this.span.setAttribute('ribbon.attempt.ended_by', CAUSES[cause]);
    endSpan(this.span, result.code, cause);
  }

  describeInstance(span: Span): void {
    const { instance, rule } = this;
    if (!instance) return;
    span.setAttribute('ribbon.instance', instance.address);
    if (instance.zone !== undefined) span.setAttribute('ribbon.zone', instance.zone);
    if (rule !== undefined) span.setAttribute('ribbon.rule', rule);
    let peer = peers.get(instance);
    if (!peer) peers.set(instance, (peer = splitAddress(instance.address)));
    if (peer) span.setAttribute('network.peer.address', peer.host);
    if (peer?.port !== undefined) span.setAttribute('network.peer.port', peer.port);
  }
}

/** A status's details never reach a span: servers quote requests in them, user ids and all. */
function endSpan(span: Span, code: status, cause: Cause): void {
  const name = statusName(code);
  span.setAttribute('rpc.status_code', name);
  if (code !== status.OK && cause !== 'abandoned') {
    span.setAttribute('error.type', name);
    span.setStatus({
      code: SpanStatusCode.ERROR,
      message: cause ? `${name} (${CAUSES[cause]})` : name,
    });
  }
  span.end();
}
