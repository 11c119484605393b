import { Metadata, status } from '@grpc/grpc-js';
import type { StatusObject } from '@grpc/grpc-js';
import { backoffDelay } from '../support/backoff';
import type { Timer } from '../support/clock';
import type { Environment } from '../support/environment';
import type { GrpcCall, SubchannelChannel } from '../support/grpc-internals';
import { watchMethod } from './health-proto';
import type { Watch } from './health-proto';

const REWATCH = { initial: 100, max: 2000, multiplier: 2 };
const VERDICT_GRACE_MS = 1000;

interface HealthListener {
  /** The watch's stream is open. */
  watching(): void;
  /** `problem` is undefined for a healthy server. */
  report(problem: string | undefined): void;
}

/** Follows `grpc.health.v1.Health/Watch` on one connection. */
export class HealthWatch {
  private call: GrpcCall | undefined = undefined;
  private timer: Timer | undefined = undefined;
  private grace: Timer | undefined = undefined;
  private serving = false;
  private failures = 0;
  private stopped = false;

  constructor(
    private readonly channel: SubchannelChannel,
    private readonly service: string,
    private readonly environment: Environment,
    private readonly listener: HealthListener,
  ) {
    this.watch();
  }

  stop(): void {
    this.stopped = true;
    this.timer?.cancel();
    this.grace?.cancel();
    this.call?.cancelWithStatus(status.CANCELLED, 'Health watch stopped');
  }

  private watch(): void {
    const method = watchMethod();
    const call = (this.call = this.channel.createCall(method.path, Infinity, null, null, null));
    // A subchannel's call starts asynchronously, whatever its type says.
    const started: unknown = call.start(new Metadata(), {
      onReceiveMetadata: () => {},
      onReceiveMessage: (bytes: Buffer) => this.receive(call, method, bytes),
      onReceiveStatus: (result) => this.ended(call, result),
    });
    call.sendMessageWithContext({}, method.requestSerialize({ service: this.service }));
    call.halfClose();
    call.startRead();
    Promise.resolve(started).then(
      () => (this.stopped ? this.stop() : this.listener.watching()),
      (error) => this.ended(call, { code: status.UNAVAILABLE, details: String(error) }),
    );
  }

  private receive(call: GrpcCall, method: Watch, bytes: Buffer): void {
    if (this.stopped || call !== this.call) return;
    let serving: string;
    try {
      serving = method.responseDeserialize(bytes).status;
    } catch {
      return call.cancelWithStatus(status.INTERNAL, 'its reply could not be parsed');
    }
    this.failures = 0;
    this.report(serving === 'SERVING' ? undefined : `its health status is ${serving}`);
    call.startRead();
  }

  private ended(call: GrpcCall, { code, details }: Omit<StatusObject, 'metadata'>): void {
    if (this.stopped || call !== this.call) return;
    this.call = undefined;
    if (code === status.UNIMPLEMENTED) return this.report(undefined);
    const { clock, random } = this.environment;
    const delay = backoffDelay(REWATCH, this.failures++, random);
    this.timer = clock.after(delay, () => this.watch()).unref();
    const problem = `its health watch ended with ${status[code]}: ${details}`;
    if (!this.serving) return this.report(problem);
    // A proxy's stream timeout ends every instance's watch at once, so the next one gets a chance.
    this.serving = false;
    this.grace = clock.after(VERDICT_GRACE_MS, () => this.report(problem)).unref();
  }

  private report(problem: string | undefined): void {
    this.grace?.cancel();
    this.serving = problem === undefined;
    this.listener.report(problem);
  }
}
