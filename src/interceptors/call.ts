import { Metadata, status } from '@grpc/grpc-js';
import type { CallCredentials, InterceptingListener, StatusObject } from '@grpc/grpc-js';
import type { MethodPolicy } from '../config/policy';
import type { KeyedCall } from '../support/call-key';
import type { AuthContext, GrpcCall, MessageContext, ParentCall } from '../support/grpc-internals';
import type { Method } from '../support/method';
import type { CallObserver } from '../telemetry/observer';
import type { Stage } from './interceptor';
import type { Outbox } from './outbox';

/** Everything about a method that is worked out once. A call keeps its plan across config updates. */
export interface MethodPlan {
  readonly method: Method;
  readonly policy: MethodPolicy;
  readonly chain: Stage;
  readonly readRequest: (bytes: Buffer) => unknown;
}

/** What the caller gave to `createCall`. */
interface CallOptions {
  /** On the channel's clock: the earliest of the caller's, the parent's and `timeout`. */
  readonly deadline: number;
  /** The milliseconds that the call had, when it was made, until that deadline. */
  readonly timeLimit: number;
  readonly host: string | null | undefined;
  readonly parent: ParentCall | null;
  readonly cancelledWithParent: boolean;
}

/** The stage that a call is waiting in or being sent by. */
export interface Sender {
  /** The outbox has a new message, or was closed. */
  flush(): void;
  read?(): void;
  /** The grpc-js call of the attempt that answered, or else of the latest. */
  readonly current?: GrpcCall | undefined;
  /** Whether a server is working on the call right now. */
  readonly onTheWire?: boolean;
  /** Where the call is, for an error message: `on 10.0.0.1:7001`. */
  describe?(): string;
}

let callCount = 0;

/** One call as the client sees it, whatever number of attempts it takes. It ends exactly once. */
export class Call implements GrpcCall, KeyedCall {
  /** A private copy, set at `start`. */
  metadata!: Metadata;
  /** Set at `start`. A stage may wrap it. */
  listener!: InterceptingListener;
  observer: CallObserver | undefined = undefined;
  sender: Sender | undefined = undefined;
  credentials: CallCredentials | undefined = undefined;
  /** The caller has asked for a message and not yet got it. */
  reading = false;
  /** Its neighbours among the channel's open calls. */
  previous: Call | undefined = undefined;
  next: Call | undefined = undefined;
  private started = false;
  private result: StatusObject | undefined = undefined;
  private readonly endHooks: ((result: StatusObject) => void)[] = [];
  private decoded: { request: unknown } | undefined = undefined;
  private readonly number = callCount++;

  constructor(
    readonly plan: MethodPlan,
    readonly options: CallOptions,
    readonly outbox: Outbox,
  ) {}

  get ended(): boolean {
    return this.result !== undefined;
  }

  /** Hooks run once, the last one added first, before the caller hears of the end. */
  onEnd(hook: (result: StatusObject) => void): void {
    if (this.result) hook(this.result);
    else this.endHooks.push(hook);
  }

  fail(code: status, details: string, metadata = new Metadata()): void {
    this.end({ code, details, metadata });
  }

  end(result: StatusObject): void {
    if (this.result) return;
    this.result = result;
    for (let hook = this.endHooks.pop(); hook; hook = this.endHooks.pop()) hook(result);
    this.decoded = undefined;
    if (this.started) process.nextTick(deliverStatus, this, result);
    this.outbox.discard();
  }

  deliver(message: Buffer): void {
    this.reading = false;
    // The caller may have cancelled on seeing the headers.
    if (!this.result) this.listener.onReceiveMessage(message);
  }

  request(): unknown {
    const first = this.plan.method.requestStream ? undefined : this.outbox.at(0);
    if (first) this.decoded ??= { request: this.plan.readRequest(first.bytes) };
    return this.decoded?.request;
  }

  start(metadata: Metadata, listener: InterceptingListener): void {
    this.metadata = metadata.clone();
    this.listener = listener;
    this.started = true;
    if (this.result) process.nextTick(deliverStatus, this, this.result);
    else this.plan.chain(this);
  }

  sendMessageWithContext({ flags, callback }: MessageContext, bytes: Buffer): void {
    const limit = this.plan.policy.maxRequestMessageBytes;
    if (bytes.length > limit) {
      this.fail(
        status.RESOURCE_EXHAUSTED,
        `Request of ${bytes.length} bytes exceeds maxRequestMessageBytes (${limit})`,
      );
    }
    if (this.result) return this.outbox.dropLate(bytes, callback);
    this.outbox.push({ bytes, flags, callback });
    this.sender?.flush();
  }

  halfClose(): void {
    this.outbox.closed = true;
    if (!this.result) this.sender?.flush();
  }

  startRead(): void {
    this.reading = true;
    if (!this.result) this.sender?.read?.();
  }

  cancelWithStatus(code: status, details: string): void {
    this.fail(code, details);
  }

  setCredentials(credentials: CallCredentials): void {
    this.credentials = credentials;
  }

  getPeer(): string {
    return this.sender?.current?.getPeer() ?? 'unknown';
  }

  getAuthContext(): AuthContext | null {
    return this.sender?.current?.getAuthContext() ?? null;
  }

  getCallNumber(): number {
    return this.number;
  }
}

function deliverStatus(call: Call, result: StatusObject): void {
  call.listener.onReceiveStatus(result);
}
