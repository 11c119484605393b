import { connectivityState } from '@grpc/grpc-js';
import type { ChannelOptions } from '@grpc/grpc-js';
import { backoffDelay } from '../support/backoff';
import type { Timer } from '../support/clock';
import type { ChannelControlHelper } from '../support/grpc-internals';
import type { Server } from '../support/server';
import { ColdStart } from './cold-start';
import type { Fleet } from './fleet';
import { isRibbonTarget } from './hub';
import type { Hub } from './hub';
import type { FleetInstance } from './instance';
import { Link } from './link';
import type { LinkContext } from './link';
import { describeOutage } from './outage';
import { RibbonPicker } from './picker';
import type { PickerOwner } from './picker';

const RETRY = { initial: 2000, max: 2000, multiplier: 1 };

/** Keeps a link to each instance of the fleet, and tells grpc-js the state of the whole. */
export class Balancer implements LinkContext, PickerOwner {
  readonly fleet: Fleet;
  healthCheckService: string | undefined;
  outage: string | undefined = undefined;
  private readonly links = new Map<FleetInstance, Link>();
  private readonly picker: RibbonPicker;
  private readonly coldStart: ColdStart;
  private state: connectivityState | undefined = undefined;
  /** Why there are no instances, once the source has said. */
  private sourceProblem: string | undefined = undefined;
  /** The source's last answer was empty: the instances are leftovers, kept until they drop. */
  private lingering = false;
  private sourceIsFailing = false;
  private refreshTimer: Timer | undefined = undefined;
  private publishing = false;
  private destroyed = false;

  constructor(
    private readonly hub: Hub,
    readonly helper: ChannelControlHelper,
    readonly options: ChannelOptions,
  ) {
    this.fleet = hub.fleet;
    this.healthCheckService = hub.config.healthCheckService;
    this.picker = new RibbonPicker(this.fleet, this);
    this.coldStart = new ColdStart(this.fleet, () => this.publish());
    this.fleet.onChange = () => this.publishSoon();
    hub.reconfigureBalancer = () => this.reconfigure();
    this.scheduleRefresh();
  }

  get holding(): boolean {
    return this.coldStart.holding;
  }

  setServers(servers: readonly Server[]): void {
    this.sourceIsFailing = false;
    if (servers.length === 0) {
      // A registry that has just restarted is empty too, while the servers are fine.
      this.sourceProblem = `The server list of ${this.hub.target} is empty`;
      const message = 'The server list is empty; connected instances are kept until they drop';
      if (!this.lingering) this.hub.environment.emit({ type: 'warning', message });
      this.lingering = true;
      this.keepConnected();
    } else {
      this.lingering = false;
      this.apply(servers);
    }
    this.publish();
  }

  sourceFailed(reason: string): void {
    // The feed behind a `ribbon:` target warns and retries by itself.
    if (!isRibbonTarget(this.hub.target)) {
      if (!this.sourceIsFailing) this.hub.environment.emit({ type: 'warning', message: reason });
      this.sourceIsFailing = true;
      this.scheduleRefresh();
    }
    this.sourceProblem = reason;
    this.publish();
  }

  linkTo(instance: FleetInstance): Link {
    return this.links.get(instance)!;
  }

  disconnected(): void {
    if (this.lingering) this.keepConnected();
    if (this.hub.refreshServers) this.hub.refreshServers();
    else this.helper.requestReresolution();
  }

  connectTimedOut(address: string): void {
    this.hub.listener.connectTimedOut(address);
  }

  repick(): void {
    this.picker.hasQueued = true;
    this.publish();
  }

  destroy(): void {
    this.destroyed = true;
    this.fleet.onChange = this.hub.reconfigureBalancer = undefined;
    this.refreshTimer?.cancel();
    this.coldStart.release();
    this.picker.dispose();
    for (const link of this.links.values()) link.close();
    this.links.clear();
    this.fleet.clear();
  }

  private apply(servers: readonly Server[]): void {
    for (const dropped of this.fleet.setServers(servers)) {
      this.links.get(dropped)!.close();
      this.links.delete(dropped);
    }
    for (const instance of this.fleet.instances) {
      const link = this.links.get(instance);
      if (link) link.followServer();
      else this.links.set(instance, new Link(instance, this));
    }
  }

  private keepConnected(): void {
    const kept = this.fleet.instances.filter(
      ({ link }) => link === 'ready' || link === 'unhealthy',
    );
    this.apply(kept.map(({ server }) => server));
  }

  private reconfigure(): void {
    this.scheduleRefresh();
    if (this.healthCheckService === this.hub.config.healthCheckService) return;
    this.healthCheckService = this.hub.config.healthCheckService;
    for (const link of this.links.values()) link.watchHealth();
  }

  /** grpc-js's DNS resolver asks again only when a connection drops, so it never sees new pods. */
  private scheduleRefresh(): void {
    if (isRibbonTarget(this.hub.target)) return;
    const { clock, random } = this.fleet.environment;
    const interval = this.fleet.settings.serverListRefreshInterval;
    const retry = this.sourceIsFailing ? backoffDelay(RETRY, 0, random) : Infinity;
    this.refreshTimer?.cancel();
    this.refreshTimer = clock
      .after(Math.min(interval, retry), () => {
        this.scheduleRefresh();
        this.helper.requestReresolution();
      })
      .unref();
  }

  // Changes also come from inside a pick, where publishing would re-enter the picker.
  private publishSoon(): void {
    if (this.publishing) return;
    this.publishing = true;
    process.nextTick(() => {
      this.publishing = false;
      this.publish();
    });
  }

  private publish(): void {
    if (this.destroyed) return;
    this.coldStart.review();
    const state = this.currentState();
    const failing = state === connectivityState.TRANSIENT_FAILURE;
    const listed = this.fleet.instances.length > 0;
    this.outage = failing ? (listed ? describeOutage(this.fleet) : this.sourceProblem) : undefined;
    if (state === this.state && !this.picker.hasQueued) return;
    this.state = state;
    this.picker.hasQueued = false;
    this.helper.updateState(state, this.picker, this.outage ?? null);
  }

  private currentState(): connectivityState {
    const { instances, selector } = this.fleet;
    const some = (link: FleetInstance['link']): boolean =>
      instances.some((instance) => instance.link === link && selector.eligible(instance));
    if (some('ready') && !this.holding) return connectivityState.READY;
    return some('connecting') ? connectivityState.CONNECTING : connectivityState.TRANSIENT_FAILURE;
  }
}
