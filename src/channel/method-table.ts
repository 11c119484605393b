import { resolvePolicy, unmatchedNames } from '../config';
import type { Config } from '../config';
import type { MethodPlan } from '../interceptors/call';
import { deadlineInterceptor } from '../interceptors/deadline';
import { HedgeTiming } from '../interceptors/hedge-timing';
import { Losers } from '../interceptors/losers';
import { awaitRequest, checkMetadata } from '../interceptors/preflight';
import { AttemptLoop } from '../interceptors/retry';
import type { Interceptor, Stage } from '../interceptors/interceptor';
import type { Telemetry } from '../interceptors/telemetry';
import type { TrafficControl } from '../interceptors/traffic-control';
import type { Transport } from '../interceptors/transport';
import { keyOf } from '../limits/settings';
import { readsRequest } from '../support/call-key';
import { isUnary } from '../support/method';
import type { Method } from '../support/method';
import { describeMethod } from './services';

interface Plan extends MethodPlan {
  /** A rule or limit reads a field of the request. */
  readonly needsRequest: boolean;
}

/** Knows a channel's methods, and builds each one's chain of interceptors on its first call. */
export class MethodTable {
  readonly losers: Losers;
  /** Requests by their bytes, for clients whose definitions cannot decode them. */
  readonly requests = new WeakMap<Buffer, unknown>();
  private readonly methods = new Map<string, Method>();
  private readonly plans = new Map<string, Plan>();
  private readonly hedgeTimings = new Map<string, HedgeTiming>();
  private readonly warnings = new Set<string>();

  constructor(
    private config: Config,
    private readonly transport: Transport,
    private readonly telemetry: Telemetry,
    private readonly traffic: TrafficControl,
    private readonly outermost: Interceptor,
  ) {
    this.losers = new Losers(transport.environment.clock);
  }

  has(path: string): boolean {
    return this.methods.has(path);
  }

  /** The first description of a method stands, so `options.services` wins over a client's own. */
  add(methods: readonly Method[]): void {
    for (const method of methods) if (!this.has(method.path)) this.methods.set(method.path, method);
  }

  /** For when every method of the known services has been added. */
  warnOfUnmatchedNames(): void {
    for (const message of unmatchedNames(this.config, [...this.methods.values()]))
      this.warn(message);
  }

  configure(config: Config): void {
    this.config = config;
    this.plans.clear();
    for (const message of config.warnings) this.warn(message);
    this.warnOfUnmatchedNames();
  }

  plan(path: string): Plan {
    let plan = this.plans.get(path);
    if (!plan)
      this.plans.set(path, (plan = this.build(this.methods.get(path) ?? this.unknown(path))));
    return plan;
  }

  private unknown(path: string): Method {
    this.warn(`${path} is not in options.services, so it is treated as a non-idempotent stream`);
    return describeMethod(path, { requestStream: true, responseStream: true });
  }

  private build(method: Method): Plan {
    const { transport, losers } = this;
    const { fleet, environment } = transport;
    const policy = resolvePolicy(this.config, method);
    const keys = policy.limits.map(({ settings }) => keyOf(settings));
    const needsRequest =
      !method.requestStream && [fleet?.selector.rule.key, ...keys].some(readsRequest);
    const route = {
      transport,
      losers,
      isUnary: isUnary(method),
      baseline: isUnary(method) ? fleet?.baseline.method(method.path) : undefined,
      hedgeTiming: policy.hedge && this.hedgeTiming(method),
    };
    const chain = [
      this.outermost,
      this.telemetry.interceptor(method),
      checkMetadata,
      deadlineInterceptor(environment.clock),
      ...(needsRequest ? [awaitRequest] : []),
      ...this.traffic.interceptors(method, policy),
    ].reduceRight<Stage>(
      (next, interceptor) => interceptor(next),
      (call) => new AttemptLoop(call, route).run(),
    );
    return {
      method,
      policy,
      chain,
      needsRequest,
      readRequest: (bytes) => this.read(method, bytes),
    };
  }

  private hedgeTiming({ path }: Method): HedgeTiming {
    const timing = this.hedgeTimings.get(path) ?? new HedgeTiming();
    this.hedgeTimings.set(path, timing);
    return timing;
  }

  private read({ path, decodeRequest }: Method, bytes: Buffer): unknown {
    try {
      const request = this.requests.get(bytes) ?? decodeRequest?.(bytes);
      if (request !== undefined) return request;
    } catch {
      // Reported below: the call itself may still be fine.
    }
    this.warn(`A request to ${path} could not be decoded, so no field key applies to it`);
    return undefined;
  }

  private warn(message: string): void {
    if (this.warnings.has(message)) return;
    this.warnings.add(message);
    this.transport.environment.emit({ type: 'warning', message });
  }
}
