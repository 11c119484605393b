import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../config';
import { createRule } from '../rules';
import type { RuleFactory } from '../rules/rule';
import type { Environment } from '../support/environment';
import type { Server } from '../support/server';
import { Baseline } from './baseline';
import { FleetInstance } from './instance';
import type { InstanceOwner, LinkState } from './instance';
import type { InstanceBreakerSettings } from './instance-breaker';
import { Selector } from './selector';
import type { SelectorOwner } from './selector';
import { SlowStart } from './slow-start';

type Settings = Config['balancer'];
type CustomRules = Readonly<Record<string, RuleFactory>>;

/** The instances of one channel and the rule that chooses among them. It knows nothing of gRPC. */
export class Fleet implements InstanceOwner, SelectorOwner {
  instances: readonly FleetInstance[] = [];
  selector: Selector;
  readonly baseline = new Baseline();
  readonly slowStart: SlowStart;
  /** Told when an instance may have become usable or unusable. */
  onChange: (() => void) | undefined = undefined;
  private readonly byAddress = new Map<string, FleetInstance>();
  /** Instances that will get a slow start when they are next ready. */
  private readonly cold = new WeakSet<FleetInstance>();
  private anyEjected = false;

  constructor(
    public settings: Settings,
    readonly environment: Environment,
    customRules: CustomRules = {},
  ) {
    this.slowStart = new SlowStart(environment.clock);
    this.selector = this.createSelector(settings, customRules);
  }

  get breakerSettings(): InstanceBreakerSettings {
    return this.settings.instanceBreaker;
  }

  /** Changes nothing if a rule's factory throws. A rule that stays keeps its state. */
  configure(settings: Settings, customRules: CustomRules = {}): void {
    const sameRule =
      isDeepStrictEqual(settings.rule, this.settings.rule) &&
      ruleZone(settings) === ruleZone(this.settings);
    if (!sameRule) this.selector = this.createSelector(settings, customRules);
    this.settings = settings;
    if (!sameRule && this.instances.length > 0) this.announce();
    this.instanceChanged();
  }

  /** Applies a list as a diff by address. Returns the instances that it dropped. */
  setServers(servers: readonly Server[]): FleetInstance[] {
    const before = this.instances;
    const joining = before.length > 0;
    let changed = servers.length !== before.length;
    for (const instance of before) instance.listed = false;
    this.instances = servers.map((server, position) => {
      const instance = this.byAddress.get(server.address) ?? this.add(server, joining);
      changed ||=
        before[position] !== instance ||
        instance.weight !== server.weight ||
        instance.zone !== server.zone;
      instance.server = server;
      instance.weight = server.weight;
      instance.zone = server.zone;
      instance.position = position;
      instance.listed = true;
      return instance;
    });
    const dropped = before.filter((instance) => !instance.listed);
    for (const instance of dropped) this.drop(instance);
    if (changed) this.announce();
    this.instanceChanged();
    return dropped;
  }

  /** Forgets every instance without an event, for a channel that closes or goes idle. */
  clear(): void {
    for (const instance of this.instances) this.drop(instance);
    this.instances = [];
    this.selector.listChanged();
  }

  setLink(instance: FleetInstance, link: LinkState, error?: string): void {
    const wasDisconnected = instance.link === 'connecting' || instance.link === 'down';
    if (wasDisconnected && (link === 'ready' || link === 'unhealthy')) instance.reconnected();
    instance.link = link;
    instance.error = error;
    if (link === 'down' || link === 'unhealthy') this.cold.add(instance);
    if (link === 'ready' && this.cold.delete(instance) && this.settings.slowStart > 0) {
      this.slowStart.begin(instance);
    }
    this.instanceChanged();
  }

  mayEject(): boolean {
    const { connected, ejected } = this.countEjected();
    const allowed = (ejected.length + 1) * 2 <= connected;
    this.anyEjected ||= allowed;
    return allowed;
  }

  instanceChanged(): void {
    this.selector.invalidate();
    if (this.anyEjected) this.keepHalfInService();
    this.onChange?.();
  }

  /** The half may be passed later, when other instances leave or disconnect. */
  private keepHalfInService(): void {
    const { connected, ejected } = this.countEjected();
    if (ejected.length * 2 > connected) ejected[0]!.breaker.restore();
    else this.anyEjected = this.instances.some((instance) => instance.breaker.isTripped);
  }

  private countEjected(): { connected: number; ejected: FleetInstance[] } {
    const connected = this.instances.filter((instance) => instance.reachable);
    const ejected = connected.filter((instance) => instance.breaker.isOpen);
    return { connected: connected.length, ejected };
  }

  private add(server: Server, joining: boolean): FleetInstance {
    const instance = new FleetInstance(server, this);
    this.byAddress.set(server.address, instance);
    if (joining) this.cold.add(instance);
    return instance;
  }

  private drop(instance: FleetInstance): void {
    instance.listed = false;
    instance.breaker.dispose();
    this.slowStart.forget(instance);
    this.byAddress.delete(instance.address);
  }

  private createSelector(settings: Settings, customRules: CustomRules): Selector {
    const { clock, random } = this.environment;
    const rule = createRule(
      settings.rule,
      { clock, random, zone: ruleZone(settings) },
      customRules,
    );
    return new Selector(rule, this);
  }

  private announce(): void {
    this.selector.listChanged();
    const instances = this.instances.map(({ address, weight, zone }) =>
      zone === undefined ? { address, weight } : { address, weight, zone },
    );
    this.environment.emit({ type: 'instances', rule: this.settings.rule.name, instances });
  }
}

function ruleZone({ zone, zonePolicy }: Settings): string | undefined {
  return zonePolicy === 'ignore' ? undefined : zone;
}
