import * as v from 'valibot';
import { createRule, ruleSchema } from '../../src/rules';
import type { RuleInput } from '../../src/rules';
import type { Instance, Rule, RuleCall } from '../../src/rules/rule';
import { ManualClock } from '../support/manual-clock';
import { seededRandom } from '../support/random';

export type FakeInstance = { -readonly [Key in keyof Instance]: Instance[Key] };

interface Pick {
  key?: string;
  peer?: string;
  /** Instances that are closed to this call, as they are to a retry. */
  without?: readonly Instance[];
}

/** One rule over instances whose state a test sets by hand. Instances are named A, B, C... */
export class Pool {
  readonly clock = new ManualClock();
  readonly rule: Rule;
  instances: FakeInstance[] = [];
  private ready: FakeInstance[] = [];
  private made = 0;

  constructor(rule: RuleInput, servers: number | Partial<Instance>[], seed = 1) {
    const context = { clock: this.clock, random: seededRandom(seed), zone: undefined };
    this.rule = createRule(v.parse(ruleSchema([]), rule), context, {});
    const list =
      typeof servers === 'number' ? Array.from({ length: servers }, () => ({})) : servers;
    this.list(list.map((server) => this.create(server)));
  }

  create(server: Partial<Instance> = {}): FakeInstance {
    const id = this.made++;
    const address = `10.0.${id >> 8}.${id & 255}:7000`;
    const load = { activeCalls: 0, latency: 0, failureRate: 0 };
    return {
      address,
      weight: 1,
      zone: undefined,
      position: id,
      state: 'ready',
      ...load,
      ...server,
    };
  }

  list(instances: FakeInstance[]): void {
    this.instances = instances;
    instances.forEach((instance, position) => (instance.position = position));
    this.rule.update?.(instances);
    this.refresh();
  }

  setState(index: number, state: Instance['state']): void {
    this.instances[index].state = state;
    this.refresh();
  }

  pick({ key, peer, without }: Pick = {}): FakeInstance {
    const isOpen = (instance: Instance) => instance.weight > 0 && !without?.includes(instance);
    const call: RuleCall = {
      key: () => key || undefined,
      parentPeer: () => peer,
      considers: isOpen,
      allows: (instance) => instance.state === 'ready' && isOpen(instance),
      awaits: (instance) => instance.state === 'connecting' && isOpen(instance),
    };
    return this.rule.choose(without ? this.ready.filter(isOpen) : this.ready, call);
  }

  /** The names of the next `count` picks: `ABCA`. */
  route(count: number, pick?: Pick): string {
    return Array.from({ length: count }, () => nameOf(this.pick(pick))).join('');
  }

  /** How many of `count` picks each instance gets. */
  counts(count: number, pick: (index: number) => Instance = () => this.pick()): number[] {
    const counts = this.instances.map(() => 0);
    for (let index = 0; index < count; index++) counts[pick(index).position]++;
    return counts;
  }

  /** A pick whose call stays in flight. */
  open(pick?: Pick): FakeInstance {
    const instance = this.pick(pick);
    instance.activeCalls++;
    return instance;
  }

  private refresh(): void {
    this.ready = this.instances.filter(({ state, weight }) => state === 'ready' && weight > 0);
  }
}

export function nameOf(instance: Instance): string {
  return String.fromCharCode(65 + instance.position);
}

export const weighing = (...weights: number[]) => weights.map((weight) => ({ weight }));
