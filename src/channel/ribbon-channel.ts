import { Channel, credentials, propagate, status } from '@grpc/grpc-js';
import type { connectivityState, Deadline } from '@grpc/grpc-js';
import type { Hub } from '../balancer/hub';
import type { Config, ServiceConfig } from '../config';
import { Call } from '../interceptors/call';
import type { Interceptor } from '../interceptors/interceptor';
import { Outbox } from '../interceptors/outbox';
import { Telemetry } from '../interceptors/telemetry';
import { TrafficControl } from '../interceptors/traffic-control';
import { CHANNEL_CLOSED, Transport } from '../interceptors/transport';
import { systemClock } from '../support/clock';
import type { RibbonEvent } from '../support/events';
import type { GrpcCall, ParentCall } from '../support/grpc-internals';
import { List } from '../support/list';
import { isUnary } from '../support/method';
import type { Method } from '../support/method';
import { reportEvent } from '../support/reporter';
import type { Snapshot } from '../support/snapshot';
import { MethodTable } from './method-table';
import type { RibbonOptions } from './options';

/** @internal */
interface ChannelParts {
  readonly inner: Channel;
  /** Undefined around a channel that has neither our resolver nor our balancer. */
  readonly hub: Hub | undefined;
  readonly config: Config;
  readonly methods: readonly Method[];
  readonly options: RibbonOptions;
  /** Parses a new config and gives its balancing part to the hub, or throws and changes nothing. */
  readonly reconfigure: (input: unknown) => Config;
}

/** A grpc-js channel whose calls are balanced, retried, limited and traced. */
export class RibbonChannel extends Channel {
  /** @internal */
  readonly methods: MethodTable;
  private readonly inner: Channel;
  private readonly transport: Transport;
  private readonly telemetry: Telemetry;
  private readonly traffic: TrafficControl;
  private readonly reconfigure: ChannelParts['reconfigure'];
  // A Set's outgrown tables would keep ended calls from dying young.
  private readonly calls = new List<Call>();
  private readonly replayPool = { bytes: 0 };

  /** @internal */
  constructor({ inner, hub, config, methods, options, reconfigure }: ChannelParts) {
    // Libraries such as nice-grpc ask for the class. Its own channel stays idle and holds nothing.
    super('unix:unused', credentials.createInsecure(), { 'grpc.enable_channelz': 0 });
    const target = inner.getTarget();
    const emit = (event: RibbonEvent): void => {
      this.telemetry.event(event);
      reportEvent(target, event, options.onEvent);
    };
    const { clock = systemClock, random = Math.random } = hub?.environment ?? options;
    const environment = { clock, random, emit };
    const fleet = hub?.config.stockPolicy ? undefined : hub?.fleet;
    this.inner = inner;
    this.reconfigure = reconfigure;
    this.transport = new Transport(inner, fleet, environment);
    this.traffic = new TrafficControl(environment, { target, redis: options.redis });
    this.telemetry = new Telemetry(target, options, environment, () => this.snapshot());
    this.methods = new MethodTable(
      config,
      this.transport,
      this.telemetry,
      this.traffic,
      this.track,
    );
    this.methods.add(methods);
    if (hub) {
      hub.listener = {
        event: emit,
        connectTimedOut: (address) => this.telemetry.connectTimedOut(address),
      };
    }
    this.apply(config);
    inner.getConnectivityState(true);
  }

  /** What the channel is doing now: its rule, instances, limits and breakers, as plain JSON. */
  snapshot(): Snapshot {
    const { fleet } = this.transport;
    return {
      rule: fleet?.settings.rule.name ?? null,
      instances: fleet?.instances.map((instance) => instance.snapshot()) ?? [],
      ...this.traffic.snapshot(),
    };
  }

  /**
   * Replaces the whole config. Connections, statistics and counters are kept, and calls in flight
   * finish under their old policy. A bad config throws a `ConfigError` and changes nothing.
   */
  updateConfig(config: ServiceConfig | string): void {
    this.assertOpen();
    this.apply(this.reconfigure(config));
  }

  override createCall(
    path: string,
    deadline: Deadline,
    host: string | null | undefined,
    parent: ParentCall | null,
    propagateFlags: number | null | undefined,
  ): GrpcCall {
    if (!(typeof deadline === 'number' || deadline instanceof Date) || Number.isNaN(+deadline)) {
      throw new TypeError('Channel#createCall: deadline must be a number or Date');
    }
    this.assertOpen();
    const plan = this.methods.plan(path);
    const flags = propagateFlags ?? propagate.DEFAULTS;
    const inherited = parent && flags & propagate.DEADLINE ? +parent.getDeadline() : Infinity;
    const timeLimit = Math.min(Math.min(+deadline, inherited) - Date.now(), plan.policy.timeout);
    const options = {
      deadline: this.transport.environment.clock.now() + timeLimit,
      timeLimit,
      host,
      parent,
      cancelledWithParent: (flags & propagate.CANCELLATION) !== 0,
    };
    return new Call(plan, options, new Outbox(isUnary(plan.method) ? undefined : this.replayPool));
  }

  /** Calls that a server is working on finish. Every other call ends with `UNAVAILABLE`. */
  override close(): void {
    if (this.transport.closed) return;
    this.transport.closed = true;
    this.methods.losers.cancelAll();
    if (this.calls.size === 0) this.free();
    // Newest first, so that no call ahead in a queue hands its place to one behind it.
    for (const call of this.calls.newestFirst()) {
      if (!call.sender?.onTheWire) call.fail(status.UNAVAILABLE, CHANNEL_CLOSED);
    }
    this.inner.close();
  }

  override getTarget(): string {
    return this.inner.getTarget();
  }

  override getConnectivityState(tryToConnect: boolean): connectivityState {
    return this.inner.getConnectivityState(tryToConnect && !this.transport.closed);
  }

  override watchConnectivityState(...args: Parameters<Channel['watchConnectivityState']>): void {
    this.inner.watchConnectivityState(...args);
  }

  override getChannelzRef(): ReturnType<Channel['getChannelzRef']> {
    return this.inner.getChannelzRef();
  }

  /** A call counts from its start: a user's interceptor may answer one and never start it. */
  private readonly track: Interceptor = (next) => (call) => {
    if (this.transport.closed) return call.fail(status.UNAVAILABLE, CHANNEL_CLOSED);
    this.calls.push(call);
    call.onEnd(() => {
      this.calls.remove(call);
      if (this.transport.closed && this.calls.size === 0) this.free();
    });
    next(call);
  };

  private apply(config: Config): void {
    this.traffic.update(config.limits, config.breakers);
    this.transport.throttle.configure(config.retryThrottling);
    this.methods.configure(config);
  }

  private assertOpen(): void {
    if (this.transport.closed) throw new Error('Channel has been shut down');
  }

  private free(): void {
    this.methods.losers.cancelAll();
    this.traffic.close();
    this.telemetry.close();
  }
}
