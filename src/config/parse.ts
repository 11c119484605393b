import type { BreakerSettings, LimitSettings } from '../limits/settings';
import { ConfigError } from '../support/config-error';
import { chooseBalancer } from './balancer-choice';
import type { BalancerChoice } from './balancer-choice';
import { indexByScope, readEntries } from './entries';
import type { Entry } from './entries';
import { parseJson } from './json-text';
import type { Declared } from './policy';
import { serviceConfigSchema } from './schema';
import { validate } from './validate';

/** A service config that has been checked. Times are milliseconds. */
export interface Config extends BalancerChoice {
  /** Undefined when health checks are off; empty for the whole server. */
  readonly healthCheckService: string | undefined;
  readonly retryThrottling?: { readonly maxTokens: number; readonly tokenRatio: number };
  readonly limits: Declared<LimitSettings>[];
  readonly breakers: Declared<BreakerSettings>[];
  readonly entries: readonly Entry[];
  readonly entryByScope: ReadonlyMap<string, Entry>;
  /** What gRPC allows but has no effect here. */
  readonly warnings: readonly string[];
}

/** What a config can refer to outside itself. */
export interface ConfigContext {
  readonly customRules: readonly string[];
  readonly hasRedis: boolean;
  readonly isPolicyRegistered: (name: string) => boolean;
}

/** Takes an object, JSON text or undefined, and keeps no part of it. Throws a `ConfigError`. */
export function parseConfig(input: unknown, context: ConfigContext): Config {
  const warnings: string[] = [];
  const written = typeof input === 'string' ? parseJson(input) : input;
  const schema = serviceConfigSchema(context.customRules);
  const valid = validate(schema, written === undefined ? {} : written, warnings);

  const choice = chooseBalancer(valid, context.isPolicyRegistered, warnings);
  if (choice.stockPolicy && valid.healthCheckConfig) {
    warnings.push('healthCheckConfig: only the ribbon and round_robin policies check health');
  }
  const entries = readEntries(valid.methodConfig ?? [], warnings);
  const limits = entries.flatMap((entry) => entry.limits);
  const shared = limits.find(({ settings }) => 'shared' in settings && settings.shared);
  if (shared && !context.hasRedis) {
    throw new ConfigError(`${shared.path}.shared`, 'needs a Redis client; pass options.redis');
  }
  return {
    ...choice,
    healthCheckService: valid.healthCheckConfig?.serviceName,
    retryThrottling: valid.retryThrottling,
    limits,
    breakers: entries.flatMap((entry) => entry.breakers),
    entries,
    entryByScope: indexByScope(entries),
    warnings,
  };
}
