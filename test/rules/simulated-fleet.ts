import { Fleet } from '../../src/balancer/fleet';
import type { FleetInstance, LinkState } from '../../src/balancer/instance';
import { Lease } from '../../src/balancer/lease';
import { parseConfig } from '../../src/config';
import { RULE_NAMES } from '../../src/rules';
import type { Clock } from '../../src/support/clock';
import type { Server } from '../../src/support/server';
import { ManualClock } from '../support/manual-clock';
import { seededRandom } from '../support/random';

/** Every built-in rule. Those that hash read the `key` of a pick. */
export const EVERY_RULE = RULE_NAMES.map((name) =>
  name === 'ConsistentHashRule' ? { name, key: { metadata: 'x-user' } } : { name },
);

export function serverOf(id: number, rest: Partial<Server> = {}): Server {
  const host = `10.0.${id >> 8}.${id & 255}`;
  return { address: `${host}:7000`, sockets: [{ host, port: 7000 }], weight: 1, ...rest };
}

/** A value that serves as a hash key and as a client address. */
export function keyOf(id: number): string {
  return `${1 + (id % 199)}.${id % 251}.${(id >> 4) & 255}.1`;
}

export function selectionOf(key?: string, tried: FleetInstance[] = []) {
  const values = key === undefined ? [] : [key];
  const metadata = { get: () => values };
  return { metadata, request() {}, parentPeer: () => undefined, pinned: undefined, tried, pace: 0 };
}

/** The real fleet, selector and rule, with no network under them. */
export class SimulatedFleet<FleetClock extends Clock = ManualClock> {
  readonly fleet: Fleet;
  readonly warnings: string[] = [];

  constructor(
    balancer: object,
    servers: Server[],
    seed = 1,
    readonly clock: FleetClock = new ManualClock() as any,
  ) {
    const config = parseConfig(
      { loadBalancingConfig: [{ ribbon: balancer }] },
      { customRules: [], hasRedis: false, isPolicyRegistered: () => false },
    );
    const emit = (event: any) => event.type === 'warning' && this.warnings.push(event.message);
    this.fleet = new Fleet(config.balancer, { clock, random: seededRandom(seed), emit });
    this.list(servers);
  }

  get instances(): readonly FleetInstance[] {
    return this.fleet.instances;
  }

  /** Sets the list, and connects the instances that are new. */
  list(servers: Server[]): void {
    const known = new Set(this.instances);
    this.fleet.setServers(servers);
    this.setLinks(
      this.instances.filter((instance) => !known.has(instance)),
      'ready',
    );
  }

  setLinks(instances: readonly FleetInstance[], link: LinkState): void {
    for (const instance of instances) this.fleet.setLink(instance, link);
  }

  pick(key?: string, tried?: FleetInstance[]): FleetInstance | undefined {
    return this.fleet.selector.select(selectionOf(key, tried));
  }

  /** Begins a unary attempt. */
  begin(instance: FleetInstance): Lease {
    return new Lease(instance, this.fleet.baseline.method('/shop.Stock/Get'), this.clock.now());
  }

  /** Makes calls 1 ms apart, `concurrency` in flight at once. Returns each instance's count. */
  run(this: SimulatedFleet, calls: number, concurrency = 1): number[] {
    const counts = this.instances.map(() => 0);
    const open: Lease[] = [];
    for (let call = 0; call < calls; call++) {
      const instance = this.pick(keyOf(call))!;
      counts[instance.position]++;
      open.push(this.begin(instance));
      this.clock.advance(1);
      if (open.length === concurrency) open.shift()!.settle('ok');
    }
    for (const lease of open) lease.settle('ok');
    return counts;
  }
}
