/** The stage that holds a call to its limits and breakers. */
import { Metadata, status } from '@grpc/grpc-js';
import type { Declared, MethodPolicy } from '../config/policy';
import { Admission } from '../limits/admission';
import type { Guard, Host } from '../limits/admission';
import { BreakerGuard } from '../limits/breaker-guard';
import type { Outcome } from '../limits/counter';
import { matchAll, nameAll } from '../limits/identity';
import type { Named } from '../limits/identity';
import { Limit } from '../limits/limit';
import type { Refusal } from '../limits/line';
import { isRedisClient } from '../limits/redis/client';
import type { RedisClient } from '../limits/redis/client';
import { RedisLink } from '../limits/redis/link';
import { Related } from '../limits/related';
import type { BreakerSettings, LimitSettings } from '../limits/settings';
import { ConfigError } from '../support/config-error';
import type { Environment } from '../support/environment';
import { isUnary } from '../support/method';
import type { Method } from '../support/method';
import type { BreakerSnapshot, LimitSnapshot } from '../support/snapshot';
import type { Call } from './call';
import type { Interceptor, Stage } from './interceptor';

const OUTCOMES: Partial<Record<status, Outcome>> = {
  [status.OK]: 'ok',
  [status.CANCELLED]: 'cancelled',
  [status.DEADLINE_EXCEEDED]: 'timedOut',
  [status.UNAVAILABLE]: 'failed',
  [status.INTERNAL]: 'failed',
  [status.UNKNOWN]: 'failed',
  [status.DATA_LOSS]: 'failed',
};

/** The limits and breakers of one channel. */
export class TrafficControl {
  private limits: Limit[] = [];
  private breakers: BreakerGuard[] = [];
  private readonly guards = new WeakMap<Declared<unknown>, Guard>();
  private readonly redis: RedisLink | undefined;

  constructor(
    private readonly environment: Environment,
    { target, redis }: { target: string; redis?: RedisClient | undefined },
  ) {
    if (redis !== undefined && !isRedisClient(redis)) {
      // The value is not shown: a URL may hold a password.
      throw new ConfigError('options.redis', 'expected a client from ioredis or node-redis');
    }
    this.redis = redis && new RedisLink(redis, target, environment);
  }

  /** Keeps the counters of the limits and breakers that are still there. */
  update(
    limits: readonly Declared<LimitSettings>[],
    breakers: readonly Declared<BreakerSettings>[],
  ): void {
    const { environment, redis } = this;
    const dropped = new Set(this.limits);
    this.limits = this.carryOver(this.limits, limits, (named) => {
      return new Limit(named, environment.clock, redis);
    });
    this.breakers = this.carryOver(this.breakers, breakers, (named) => {
      return new BreakerGuard(named, environment);
    });
    for (const limit of this.limits) dropped.delete(limit);
    for (const limit of dropped) limit.close();
  }

  /** One stage for all of them, since a call must take from all or from none. */
  interceptors(method: Method, policy: MethodPolicy): Interceptor[] {
    const route = {
      method: `${method.service}/${method.name}`,
      unary: isUnary(method),
      readTimeout: policy.readTimeout,
      readTimeoutIsDefault: policy.readTimeoutIsDefault,
    };
    const guards = [...policy.limits, ...policy.breakers].map((each) => this.guards.get(each)!);
    const watchers = this.limits
      .map((limit) => limit.line?.counter)
      .filter((counter) => counter instanceof Related)
      .filter((related) => related.watches(route));
    if (guards.length === 0 && watchers.length === 0) return [];
    const { clock } = this.environment;
    return [
      (next) => {
        const admission = new Admission(guards, watchers, route, clock, hostFor(next));
        return (call) => admission.enter(call, call.options.deadline);
      },
    ];
  }

  snapshot(): { limits: LimitSnapshot[]; breakers: BreakerSnapshot[] } {
    return {
      limits: this.limits.map((limit) => limit.snapshot()),
      breakers: this.breakers.map((breaker) => breaker.snapshot()),
    };
  }

  close(): void {
    for (const limit of this.limits) limit.close();
    this.redis?.close();
  }

  private carryOver<
    Settings extends LimitSettings | BreakerSettings,
    Kept extends Guard & { declared: Named<Settings>; configure(named: Named<Settings>): void },
  >(
    before: readonly Kept[],
    declared: readonly Declared<Settings>[],
    create: (named: Named<Settings>) => Kept,
  ): Kept[] {
    const after = nameAll(declared);
    return matchAll(before, after).map((kept, index) => {
      kept?.configure(after[index]!);
      const guard = kept ?? create(after[index]!);
      this.guards.set(declared[index]!, guard);
      return guard;
    });
  }
}

function hostFor(next: Stage): Host<Call> {
  return {
    proceed: next,
    refuse,
    waited: (call, limit, milliseconds) => call.observer?.waited(limit, milliseconds),
    onEnd: (call, hook) => call.onEnd(({ code }) => hook(OUTCOMES[code] ?? 'answered')),
  };
}

function refuse(call: Call, { owner, reason, retryAfter }: Refusal): void {
  const wait = Math.ceil(retryAfter);
  const trailers = new Metadata();
  // In gRPC a negative pushback means "do not retry".
  trailers.set('grpc-retry-pushback-ms', String(wait === Infinity ? -1 : wait));
  const advice = wait === Infinity ? 'Do not try again' : `Try again in ${wait} ms`;
  call.observer?.refused(owner.kind, owner.name);
  call.fail(
    owner.kind === 'limit' ? status.RESOURCE_EXHAUSTED : status.UNAVAILABLE,
    `Call refused by ${owner.kind} "${owner.name}": ${reason}. ${advice}`,
    trailers,
  );
}
