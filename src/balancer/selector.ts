import { crc32 } from 'node:zlib';
import type { Config } from '../config';
import type { MeasuredCall } from '../rules/adaptive';
import type { Instance, Rule } from '../rules/rule';
import { readCallKey } from '../support/call-key';
import type { CallKey, KeyedCall } from '../support/call-key';
import type { Environment } from '../support/environment';
import type { Baseline } from './baseline';
import type { FleetInstance } from './instance';
import { Pool } from './pool';
import type { Test } from './pool';
import type { Pace, SlowStart } from './slow-start';
import { isInZone, localShare } from './zones';

/** What one attempt asks of the selector. */
export interface Selection extends KeyedCall {
  /** This instance, for as long as it can be reached. */
  readonly pinned: FleetInstance | undefined;
  /** The instances that the call has tried, the latest last. */
  readonly tried: readonly FleetInstance[];
  readonly pace: number;
  parentPeer(): string | undefined;
}

export interface SelectorOwner {
  readonly instances: readonly FleetInstance[];
  readonly settings: Config['balancer'];
  readonly environment: Environment;
  readonly baseline: Baseline;
  readonly slowStart: SlowStart;
}

interface Zones {
  readonly local: Pool;
  readonly remote: Pool;
  /** Of the calls, those that stay local. */
  readonly share: number;
}

interface Pools {
  readonly all: Pool;
  readonly zones?: Zones;
}

/** The call as a rule sees it. One object serves every pick. */
class CallView implements MeasuredCall {
  selection!: Selection;
  pool!: Pool;
  pace = 0;
  fleetFailureRate = 0;
  mayWait = true;

  constructor(private readonly fleet: SelectorOwner) {}

  key(key: CallKey): string | undefined {
    return readCallKey(key, this.selection);
  }

  parentPeer(): string | undefined {
    return this.selection.parentPeer();
  }

  considers(instance: Instance): boolean {
    // A user's rule may bring a copy, or an instance of another channel.
    const listed = this.fleet.instances[instance.position];
    return listed === instance && this.pool.admits(listed);
  }

  allows(instance: Instance): boolean {
    return instance.state === this.pool.state && this.considers(instance);
  }

  awaits(instance: Instance): boolean {
    return this.mayWait && instance.state === 'connecting' && this.considers(instance);
  }
}

/** Narrows the fleet to the instances that an attempt may use, and lets the rule choose. */
export class Selector {
  private cached: Pools | undefined = undefined;
  private readonly view: CallView;
  /** Where the latest first attempt went. */
  private latest: FleetInstance | undefined = undefined;
  private warned = false;

  constructor(
    readonly rule: Rule,
    private readonly fleet: SelectorOwner,
  ) {
    this.view = new CallView(fleet);
  }

  /** The pools are built again at the next pick, so a run of changes costs one pass. */
  invalidate(): void {
    this.cached = undefined;
  }

  listChanged(): void {
    this.invalidate();
    try {
      this.rule.update?.(this.fleet.instances);
    } catch (error) {
      this.warnOfRule(`threw ${String(error)}`);
    }
  }

  /** Whether calls may ever go to this instance, whatever its state. */
  readonly eligible: Test = (instance) => {
    if (!instance.listed || instance.weight === 0) return false;
    const { zone, zonePolicy } = this.fleet.settings;
    return zonePolicy !== 'only' || zone === undefined || isInZone(instance, zone);
  };

  hasUntried(tried: readonly FleetInstance[]): boolean {
    return this.fleet.instances.some(
      (instance) => instance.reachable && this.eligible(instance) && !tried.includes(instance),
    );
  }

  /** An instance that is `connecting` comes only if the call `mayWait`. Undefined: none is up. */
  select(selection: Selection, mayWait = true): FleetInstance | undefined {
    if (selection.pinned?.reachable) return selection.pinned;
    const { view } = this;
    view.selection = selection;
    view.mayWait = mayWait;
    view.pace = selection.pace;
    view.fleetFailureRate = this.fleet.baseline.failureRate;
    const { tried } = selection;
    const pool = tried.length === 0 ? this.firstPool() : this.retryPool(tried);
    const chosen = pool && this.choose(pool, tried);
    if (tried.length === 0) this.latest = chosen;
    // The view must not keep the call, with its messages, alive.
    view.selection = undefined!;
    return chosen;
  }

  /** Asking first and narrowing only on a bad answer keeps the usual pick free of list scans. */
  private choose(pool: Pool, tried: readonly FleetInstance[]): FleetInstance {
    const pace = this.paceOf(pool);
    let chosen = this.ask(pool);
    const roomy = this.isFull(chosen) ? this.roomyPool(pool, tried) : undefined;
    if (roomy) chosen = this.ask(roomy);
    if (pace?.isResting(chosen)) {
      const allFull = this.isFull(chosen);
      const rested = (roomy ?? pool).narrow(
        (one) => !pace.isResting(one) && (allFull || !this.isFull(one)),
      );
      if (rested.orNone()) chosen = this.ask(rested);
    }
    pace?.picked(chosen);
    return chosen;
  }

  private paceOf(pool: Pool): Pace | undefined {
    const { settings, slowStart } = this.fleet;
    if (!slowStart.active) return undefined;
    const { sticky, affinity } = this.rule;
    const tied = sticky && (!affinity || this.affinity() !== undefined);
    return tied ? undefined : slowStart.pace(pool.members, settings.slowStart);
  }

  private isFull(instance: FleetInstance): boolean {
    return instance.activeCalls >= this.fleet.settings.activeConnectionsLimit;
  }

  /** Those of `pool` that are under `activeConnectionsLimit`, else those of another zone. */
  private roomyPool(pool: Pool, tried: readonly FleetInstance[]): Pool | undefined {
    const { all, zones } = this.pools();
    return (
      pool.narrow((one) => !this.isFull(one)).orNone() ??
      (zones && all.narrow((one) => !this.isFull(one) && !tried.includes(one)).orNone())
    );
  }

  private pools(): Pools {
    if (this.cached) return this.cached;
    const { instances, settings } = this.fleet;
    const { zone } = settings;
    const all = this.firstPriority(new Pool(instances, this.eligible));
    if (zone === undefined || settings.zonePolicy !== 'prefer') return (this.cached = { all });
    const local = all.narrow((instance) => isInZone(instance, zone));
    const remote = all.narrow((instance) => !isInZone(instance, zone));
    return (this.cached = { all, zones: { local, remote, share: localShare(instances, zone) } });
  }

  private firstPriority(pool: Pool): Pool {
    const priorityOf = ({ server }: FleetInstance): number => server.priority ?? 0;
    const first = pool.members.reduce((least, one) => Math.min(least, priorityOf(one)), Infinity);
    const hasBackups = pool.members.some((instance) => priorityOf(instance) > first);
    return hasBackups ? pool.narrow((instance) => priorityOf(instance) <= first) : pool;
  }

  private firstPool(): Pool | undefined {
    const { all, zones } = this.pools();
    if (all.members.length === 0) return this.ejected().orNone();
    if (!zones) return all;
    return (this.staysLocal(zones) ? zones.local : zones.remote).orNone() ?? all;
  }

  /** Calls that a rule ties together must stay on one side of a partial spill. */
  private staysLocal({ local, share }: Zones): boolean {
    if (share === 0 || share === 1) return share === 1;
    const { latest, rule } = this;
    if (rule.sticky && !rule.affinity && latest?.state === 'ready' && this.eligible(latest)) {
      return local.admits(latest);
    }
    const value = rule.sticky ? this.affinity() : undefined;
    // The ring places keys by the high bits of the same checksum.
    const draw =
      value === undefined ? this.fleet.environment.random() : (crc32(value) % 1021) / 1021;
    return draw < share;
  }

  private affinity(): string | undefined {
    try {
      return this.rule.affinity?.(this.view)?.toString();
    } catch (error) {
      this.warnOfRule(`threw ${String(error)}`);
      return undefined;
    }
  }

  private retryPool(tried: readonly FleetInstance[]): Pool | undefined {
    const { all, zones } = this.pools();
    const untried: Test = (instance) => !tried.includes(instance);
    return (
      zones?.local.narrow(untried).orNone() ??
      all.narrow(untried).orNone() ??
      new Pool(this.fleet.instances, this.eligible).narrow(untried).orNone() ??
      // This call has not seen an ejected instance fail, but it has seen the others do so.
      this.ejected().narrow(untried).orNone() ??
      all.narrow((instance) => instance !== tried.at(-1)).orNone() ??
      this.firstPool()
    );
  }

  private ejected(): Pool {
    return new Pool(this.fleet.instances, this.eligible, 'ejected');
  }

  private ask(pool: Pool): FleetInstance {
    const { view } = this;
    view.pool = pool;
    try {
      const chosen = this.rule.choose(pool.members, view) as FleetInstance | undefined;
      if (chosen && (view.allows(chosen) || view.awaits(chosen))) return chosen;
      this.warnOfRule('returned something other than one of its candidates');
    } catch (error) {
      this.warnOfRule(`threw ${String(error)}`);
    }
    return pool.members[Math.floor(this.fleet.environment.random() * pool.members.length)]!;
  }

  private warnOfRule(fault: string): void {
    if (this.warned) return;
    this.warned = true;
    const message = `${this.fleet.settings.rule.name} ${fault}; such calls go to a random instance`;
    this.fleet.environment.emit({ type: 'warning', message });
  }
}
