import { connectivityState } from '@grpc/grpc-js';
import type { ChannelOptions } from '@grpc/grpc-js';
import { CONNECT_SLICES } from '../support/clock';
import type { Timer } from '../support/clock';
import { sessionOf } from '../support/grpc-internals';
import type {
  ChannelControlHelper,
  Subchannel,
  SubchannelChannel,
} from '../support/grpc-internals';
import type { SocketAddress } from '../support/server';
import { describeDialError, Dial } from './dial';
import type { Fleet } from './fleet';
import { HealthWatch } from './health-watch';
import type { LinkState } from './instance';

/** What the connections of one balancer share. */
export interface ConnectionContext {
  readonly helper: ChannelControlHelper;
  readonly fleet: Fleet;
  readonly options: ChannelOptions;
  readonly healthCheckService: string | undefined;
}

export interface ConnectionListener {
  changed(connection: Connection): void;
  connectTimedOut(): void;
}

// grpc-js would back off for up to two minutes, and leave a restarted server idle for as long.
export const RECONNECT_OPTIONS: ChannelOptions = {
  'grpc.initial_reconnect_backoff_ms': 100,
  'grpc.max_reconnect_backoff_ms': 1500,
};
const LONGEST_REDIAL_PERIOD_MS = 2500;
const REDIAL_GAP_MS = 500;

let connectionCount = 0;

/** Keeps one address connected: a subchannel, with the connect timeout and health that it lacks. */
export class Connection {
  state: LinkState = 'connecting';
  error: string | undefined = undefined;
  dial = new Dial();
  /** The address of the latest dial. */
  address: SocketAddress;
  readonly subchannel: Subchannel;
  /** grpc-js hands this object to `net.connect`, so each dial can have its own signal. */
  private readonly target: SocketAddress & { signal?: AbortSignal };
  private timer: Timer | undefined = undefined;
  private health: HealthWatch | undefined = undefined;
  private healthChannel: SubchannelChannel | undefined = undefined;
  private failedDials = 0;
  private timedOut = false;
  private closed = false;

  constructor(
    /** Ways to reach the server. Each dial that fails moves on to the next. */
    public sockets: readonly SocketAddress[],
    private readonly context: ConnectionContext,
    private readonly listener: ConnectionListener,
  ) {
    this.address = sockets[0]!;
    this.target = { ...this.address };
    // Equal options would get an existing subchannel from the pool, with another's signal.
    const options = { ...RECONNECT_OPTIONS, ...context.options, 'ribbon.id': connectionCount++ };
    this.subchannel = context.helper.createSubchannel(this.target, options);
    this.subchannel.ref();
    this.subchannel.addConnectivityStateListener(this.onStateChange);
    context.helper.addChannelzChild(this.subchannel.getChannelzRef());
    // Deferred, so that a connection that is closed at once never dials.
    process.nextTick(() => this.connect());
  }

  /** Calls in flight finish; then the socket is closed. */
  close(): void {
    this.hangUp();
    this.target.signal = AbortSignal.abort();
    this.subchannel.removeConnectivityStateListener(this.onStateChange);
    this.context.helper.removeChannelzChild(this.subchannel.getChannelzRef());
    this.healthChannel?.close();
    this.subchannel.unref();
    this.closed = true;
  }

  /** Starts, restarts or stops the health watch, to match the config. */
  watchHealth(): void {
    const { dial, subchannel } = this;
    if (dial.over || subchannel.getConnectivityState() !== connectivityState.READY) return;
    const { healthCheckService: service, fleet } = this.context;
    this.health?.stop();
    this.health = undefined;
    if (service === undefined) return this.settle('ready');
    this.healthChannel ??= subchannel.getChannel();
    this.health = new HealthWatch(this.healthChannel, service, fleet.environment, {
      watching: () => dial.discountWatch(sessionOf(subchannel)),
      report: (problem) => this.settle(problem === undefined ? 'ready' : 'unhealthy', problem),
    });
  }

  private connect(): void {
    if (!this.closed) this.subchannel.startConnecting();
  }

  private readonly onStateChange = (
    _subchannel: Subchannel,
    _previous: connectivityState,
    state: connectivityState,
    _keepaliveTime: number,
    error?: string,
  ): void => {
    if (state === connectivityState.CONNECTING) return this.dialling();
    // grpc-js sets the subchannel's transport only after it has reported READY.
    if (state === connectivityState.READY) {
      this.failedDials = 0;
      return queueMicrotask(() => this.watchHealth());
    }
    this.hangUp();
    if (state === connectivityState.TRANSIENT_FAILURE) {
      if (!this.timedOut) this.dialFailed(describeDialError(error ?? ''));
      return;
    }
    if (this.timedOut) this.redialOnTheBeat();
    else this.connect();
    // An instance that is down or unhealthy stays so until it proves otherwise: no call waits for it.
    if (this.state === 'ready') this.settle('connecting');
  };

  private dialling(): void {
    const { connectTimeout } = this.context.fleet.settings;
    this.timedOut = false;
    this.dial = new Dial();
    this.address = this.sockets[this.failedDials % this.sockets.length]!;
    Object.assign(this.target, this.address, { signal: this.dial.signal });
    this.afterSlices(CONNECT_SLICES, connectTimeout / CONNECT_SLICES, () => {
      const late = `no answer within connectTimeout (${connectTimeout} ms)`;
      // A slow health service keeps its watch, and the instance joins when it answers.
      if (this.health) return this.settle('unhealthy', `its health service gave ${late}`);
      this.timedOut = true;
      this.dial.end();
      this.listener.connectTimedOut();
      this.dialFailed(late);
    });
  }

  private dialFailed(error: string): void {
    if (++this.failedDials >= this.sockets.length) this.settle('down', error);
  }

  /**
   * A dial keeps the process alive, and dials that time out would do so for ever. Starting them
   * all on one beat leaves gaps with none, in which an idle process can exit.
   */
  private redialOnTheBeat(): void {
    const { settings, environment } = this.context.fleet;
    const period = Math.min(settings.connectTimeout + REDIAL_GAP_MS, LONGEST_REDIAL_PERIOD_MS);
    this.after(period - (environment.clock.now() % period), () => this.connect());
  }

  /** A stall of this process uses up one slice at most, so it cannot time a healthy server out. */
  private afterSlices(count: number, length: number, callback: () => void): void {
    this.after(length, count > 1 ? () => this.afterSlices(count - 1, length, callback) : callback);
  }

  private after(delay: number, callback: () => void): void {
    this.timer = this.context.fleet.environment.clock.after(delay, callback).unref();
  }

  private hangUp(): void {
    this.timer?.cancel();
    // An open watch would hold up the server's graceful shutdown.
    this.health?.stop();
    this.health = undefined;
    this.dial.end();
  }

  private settle(state: LinkState, error?: string): void {
    this.timer?.cancel();
    this.state = state;
    this.error = error;
    this.listener.changed(this);
  }
}
