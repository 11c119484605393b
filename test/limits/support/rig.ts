/** The real traffic-control stage on a manual clock, with no channel around it. */
import { Metadata, status } from '@grpc/grpc-js';
import type { StatusObject } from '@grpc/grpc-js';
import * as v from 'valibot';
import { TrafficControl } from '../../../src/interceptors/traffic-control';
import type { RedisClient } from '../../../src/limits/redis/client';
import { breakerSchema, limitSchema } from '../../../src/limits/settings';
import type { RibbonEvent } from '../../../src/support/events';
import { ManualClock } from '../../support/manual-clock';

export class TestCall {
  readonly metadata = new Metadata();
  /** When it was let through. */
  leftAt: number | undefined;
  result: StatusObject | undefined;
  private readonly hooks: ((result: StatusObject) => void)[] = [];

  constructor(readonly options: { deadline: number }) {}

  get state(): 'passed' | 'waiting' | 'refused' {
    if (this.leftAt !== undefined) return 'passed';
    return this.result ? 'refused' : 'waiting';
  }

  get retryAfter(): number {
    return Number(this.result?.metadata.get('grpc-retry-pushback-ms')[0]);
  }

  request(): undefined {}

  onEnd(hook: (result: StatusObject) => void): void {
    this.hooks.push(hook);
  }

  fail(code: status, details = '', metadata = new Metadata()): void {
    if (this.result) return;
    this.result = { code, details, metadata };
    while (this.hooks.length > 0) this.hooks.pop()!(this.result);
  }

  end(code = status.OK): this {
    this.fail(code);
    return this;
  }
}

export interface CallSetUp {
  /** A method of service `s`. One named `stream` is a stream. */
  method?: string;
  /** The value of the `user` metadata. */
  user?: string;
  timeout?: number;
}

export const perUser = { metadata: 'user' };

/** Each entry is a limit's or a breaker's config, and may have a `scope` such as `s/a`. */
export function rig(entries: object[], setUp: { clock?: ManualClock; redis?: RedisClient } = {}) {
  const { clock = new ManualClock(), redis } = setUp;
  const events: RibbonEvent[] = [];
  const environment = { clock, random: () => 0, emit: (event) => void events.push(event) };
  const control = new TrafficControl(environment, { target: 'ribbon:///s', redis });
  /** The calls that were let through, in order. */
  const departures: TestCall[] = [];
  const stages = new Map<string, (call: any) => void>();
  let limits: any[];
  let breakers: any[];

  function update(next: object[]): void {
    const declared = next.map(({ scope = '*', ...input }: any) => {
      const settings = v.parse(input.strategy ? breakerSchema : limitSchema, input);
      return { settings, scope, path: '' };
    });
    limits = declared.filter(({ settings }) => 'type' in settings);
    breakers = declared.filter(({ settings }) => 'strategy' in settings);
    control.update(limits, breakers);
    stages.clear();
  }

  function stageOf(name: string) {
    const applies = ({ scope }) => scope === '*' || scope.split(',').includes(`s/${name}`);
    const method: any = { service: 's', name, responseStream: name === 'stream' };
    const policy: any = { limits: limits.filter(applies), breakers: breakers.filter(applies) };
    const leave = (call: any) => {
      call.leftAt = clock.now();
      departures.push(call);
    };
    return control.interceptors(method, policy)[0]?.(leave) ?? leave;
  }

  function call({ method = 'a', user, timeout = Infinity }: CallSetUp = {}): TestCall {
    const made = new TestCall({ deadline: clock.now() + timeout });
    if (user !== undefined) made.metadata.set('user', user);
    if (!stages.has(method)) stages.set(method, stageOf(method));
    stages.get(method)!(made);
    return made;
  }

  update(entries);
  const burst = (count: number, each?: CallSetUp) =>
    Array.from({ length: count }, () => call(each));
  return {
    clock,
    control,
    events,
    departures,
    update,
    call,
    burst,
    /** How many of `count` calls made now pass at once. */
    passing: (count: number, each?: CallSetUp) =>
      burst(count, each).filter((made) => made.state === 'passed').length,
    advanceTo: (time: number) => clock.advance(time - clock.now()),
    limit: (index = 0) => control.snapshot().limits[index],
    breaker: (index = 0) => control.snapshot().breakers[index],
  };
}
