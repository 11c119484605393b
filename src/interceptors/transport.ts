import { connectivityState, credentials } from '@grpc/grpc-js';
import type { Channel, StatusObject } from '@grpc/grpc-js';
import type { Fleet } from '../balancer/fleet';
import { DEFAULT_CONNECT_TIMEOUT } from '../config';
import type { Environment } from '../support/environment';
import type { GrpcCall } from '../support/grpc-internals';
import { RetryBudget, RetryThrottle } from './retry-budget';

export const CHANNEL_CLOSED = 'The channel was closed';

const NEVER_SEND = credentials.createFromMetadataGenerator((_, done) =>
  done(new Error('Cancelled')),
);

interface Waiter {
  readonly waitForReady: boolean;
  launch(): void;
}

/** The wrapped channel, and what all attempts on it share. */
export class Transport {
  closed = false;
  readonly budget = new RetryBudget();
  readonly throttle = new RetryThrottle();
  private readonly waiting = new Set<Waiter>();
  private watching = false;

  constructor(
    readonly channel: Channel,
    /** Undefined over a balancer that is not ours. */
    readonly fleet: Fleet | undefined,
    readonly environment: Environment,
  ) {}

  get connectTimeout(): number {
    return this.fleet?.settings.connectTimeout ?? DEFAULT_CONNECT_TIMEOUT;
  }

  get isReady(): boolean {
    return this.channel.getConnectivityState(false) === connectivityState.READY;
  }

  /** The server source has not answered, so there is nothing to connect to. */
  get awaitsServerList(): boolean {
    return this.fleet?.instances.length === 0;
  }

  /** Undefined if the wrapped channel has been closed, which its owner may do behind our back. */
  open(path: string, deadline: number, host: string | null | undefined): GrpcCall | undefined {
    if (this.channel.getConnectivityState(false) === connectivityState.SHUTDOWN) return undefined;
    return this.channel.createCall(path, deadline, host, null, 0);
  }

  /**
   * grpc-js still sends a call that is cancelled in the tick in which it started, and then never
   * ends it. Our picker drops such a call; under another, failing credentials stop it.
   */
  cancel(call: GrpcCall, { code, details }: StatusObject): void {
    call.setCredentials(NEVER_SEND);
    call.cancelWithStatus(code, details);
  }

  /** Where another balancer sent a call, if grpc-js knows. */
  foreignPeer(call: GrpcCall): string | undefined {
    const peer = this.fleet ? 'unknown' : call.getPeer();
    return peer === 'unknown' || peer === this.channel.getTarget() ? undefined : peer;
  }

  /**
   * Another balancer does not say when it sends, so an attempt waits here until the channel has
   * connected or failed. Otherwise its read timeout would run while the channel connects.
   */
  launchWhenConnected(attempt: Waiter): void {
    this.waiting.add(attempt);
    this.release([attempt]);
  }

  stopWaiting(attempt: Waiter): void {
    this.waiting.delete(attempt);
  }

  private release(attempts: Iterable<Waiter>): void {
    const state = this.channel.getConnectivityState(true);
    const settled = state === connectivityState.READY || state === connectivityState.SHUTDOWN;
    for (const attempt of attempts) {
      const failsFast = state === connectivityState.TRANSIENT_FAILURE && !attempt.waitForReady;
      if ((settled || failsFast) && this.waiting.delete(attempt)) attempt.launch();
    }
    if (this.waiting.size === 0 || this.watching) return;
    this.watching = true;
    // Asking to connect may itself have changed the state.
    this.channel.watchConnectivityState(this.channel.getConnectivityState(false), Infinity, () =>
      process.nextTick(() => {
        this.watching = false;
        if (this.waiting.size > 0) this.release(this.waiting);
      }),
    );
  }
}
