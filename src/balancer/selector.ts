import { crc32 } from 'node:zlib';
import type { Config } from '../config';
import type { MeasuredCall } from '../rules/adaptive';
import type { Instance, Rule } from '../rules/rule';
import { readCallKey } from '../support/call-key';
import type { CallKey, KeyedCall } from '../support/call-key';
import type { Environment } from '../support/environment';
import type { Baseline } from './baseline';
import type { FleetInstance } from './instance';
import type { SlowStart } from './slow-start';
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

type Test = (instance: FleetInstance) => boolean;

/** The instances that pass `admits` and are in `state`, as a list and as a constant-time test. */
class Pool {
  readonly members: readonly FleetInstance[];

  constructor(
    from: readonly FleetInstance[],
    readonly admits: Test,
    readonly state: 'ready' | 'ejected' = 'ready',
  ) {
    this.members = from.filter((instance) => instance.state === state && admits(instance));
  }

  narrow(test: Test): Pool {
    return new Pool(
      this.members,
      (instance) => this.admits(instance) && test(instance),
      this.state,
    );
  }

  orNone(): Pool | undefined {
    return this.members.length > 0 ? this : undefined;
  }
}

interface Pools {
  readonly all: Pool;
  readonly zones?: { readonly local: Pool; readonly remote: Pool; readonly share: number };
}

/** The call as a rule sees it. One object serves every pick. */
class CallView implements MeasuredCall {
  selection!: Selection;
  pool!: Pool;
  pace = 0;
  fleetFailureRate = 0;

  key(key: CallKey): string | undefined {
    return readCallKey(key, this.selection);
  }

  parentPeer(): string | undefined {
    return this.selection.parentPeer();
  }

  allows(instance: Instance): boolean {
    return instance.state === this.pool.state && this.pool.admits(instance as FleetInstance);
  }

  awaits(instance: Instance): boolean {
    return instance.state === 'connecting' && this.pool.admits(instance as FleetInstance);
  }
}

/** Narrows the fleet to the instances that an attempt may use, and lets the rule choose. */
export class Selector {
  private cached: Pools | undefined = undefined;
  private readonly view = new CallView();
  private warned = false;

  constructor(
    readonly rule: Rule,
    private readonly fleet: SelectorOwner,
  ) {}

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

  /** An instance that is still `connecting` means: wait for it. Undefined: none can be reached. */
  select(selection: Selection): FleetInstance | undefined {
    if (selection.pinned?.reachable) return selection.pinned;
    const pool =
      selection.tried.length === 0 ? this.firstPool(selection) : this.retryPool(selection);
    if (!pool) return undefined;
    const { settings, slowStart } = this.fleet;
    const ramping = slowStart.active && !this.rule.sticky;
    let chosen = this.ask(pool, selection);
    // Asking first and narrowing only on a bad answer keeps the usual pick free of list scans.
    if (this.isFull(chosen) || (ramping && slowStart.isResting(chosen))) {
      const roomy = pool.narrow((instance) => !this.isFull(instance)).orNone();
      const rested = ramping
        ? (roomy ?? pool).narrow((instance) => !slowStart.isResting(instance)).orNone()
        : undefined;
      const better = rested ?? (this.isFull(chosen) ? roomy : undefined);
      if (better) chosen = this.ask(better, selection);
    }
    if (ramping) slowStart.picked(chosen, pool.members, settings.slowStart);
    return chosen;
  }

  private isFull(instance: FleetInstance): boolean {
    return instance.activeCalls >= this.fleet.settings.activeConnectionsLimit;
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

  private firstPool(selection: Selection): Pool | undefined {
    const { all, zones } = this.pools();
    if (all.members.length === 0) return this.ejected().orNone();
    if (!zones) return all;
    const stays = zones.share === 1 || this.spillDraw(selection) < zones.share;
    return stays ? zones.local : (zones.remote.orNone() ?? zones.local);
  }

  /** Under an affinity rule the key decides, so that one key stays on one side of the spill. */
  private spillDraw(selection: Selection): number {
    const key = this.rule.key && readCallKey(this.rule.key, selection);
    // The ring places keys by the high bits of the same checksum.
    return key === undefined ? this.fleet.environment.random() : (crc32(key) % 1021) / 1021;
  }

  private retryPool(selection: Selection): Pool | undefined {
    const { tried } = selection;
    const { all, zones } = this.pools();
    const untried: Test = (instance) => !tried.includes(instance);
    return (
      zones?.local.narrow(untried).orNone() ??
      all.narrow(untried).orNone() ??
      new Pool(this.fleet.instances, this.eligible).narrow(untried).orNone() ??
      // This call has not seen an ejected instance fail, but it has seen the others do so.
      this.ejected().narrow(untried).orNone() ??
      all.narrow((instance) => instance !== tried.at(-1)).orNone() ??
      this.firstPool(selection)
    );
  }

  private ejected(): Pool {
    return new Pool(this.fleet.instances, this.eligible, 'ejected');
  }

  private ask(pool: Pool, selection: Selection): FleetInstance {
    const { view } = this;
    view.selection = selection;
    view.pool = pool;
    view.pace = selection.pace;
    view.fleetFailureRate = this.fleet.baseline.failureRate;
    try {
      const chosen = this.rule.choose(pool.members, view) as FleetInstance | undefined;
      if (chosen && (view.allows(chosen) || view.awaits(chosen))) return chosen;
      this.warnOfRule('returned something other than one of its candidates');
    } catch (error) {
      this.warnOfRule(`threw ${String(error)}`);
    } finally {
      // The view must not keep the call, with its messages, alive.
      view.selection = undefined!;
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
