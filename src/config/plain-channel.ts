/** The config of a plain channel, which has our balancer but none of the interceptors. */
import { ConfigError } from '../support/config-error';
import type { Entry } from './entries';
import type { Config } from './parse';
import { isRecord } from './wording';

const NEEDS_INTERCEPTORS = 'does not work on a plain channel; use ribbon() or createChannel()';
const INTERCEPTOR_KEYS = [
  'ribbon',
  'waitForReady',
  'maxRequestMessageBytes',
  'maxResponseMessageBytes',
  // grpc-js would run these itself: it resends writes, and may return to the instance that failed.
  'retryPolicy',
  'hedgingPolicy',
] as const;

/** The part that grpc-js carries out itself. Throws for what needs the interceptors. */
export function plainChannelConfig(config: Config): { methodConfig: object[] } {
  if (hasFieldKey(config.balancer.rule)) {
    throw new ConfigError('loadBalancingConfig', `a rule's "field" key ${NEEDS_INTERCEPTORS}`);
  }
  if (config.retryThrottling) throw new ConfigError('retryThrottling', NEEDS_INTERCEPTORS);
  return { methodConfig: config.entries.map(forGrpc) };
}

/** Behind any resolver but ours, grpc-js reads `timeout` itself, and gets fractions wrong. */
export function checkWholeSeconds({ entries }: Config): void {
  const entry = entries.find(({ timeout = 0 }) => timeout % 1000 !== 0);
  if (entry) {
    const problem =
      'grpc-js misreads a fraction of a second; use whole seconds, a ribbon: target, or ribbon()';
    throw new ConfigError(`${entry.path}.timeout`, problem);
  }
}

function hasFieldKey(rule: unknown): boolean {
  if (!isRecord(rule)) return false;
  return (isRecord(rule.key) && 'field' in rule.key) || hasFieldKey(rule.subRule);
}

function forGrpc(entry: Entry): object {
  const key = INTERCEPTOR_KEYS.find((name) => entry[name] !== undefined && entry[name] !== false);
  if (key) throw new ConfigError(`${entry.path}.${key}`, NEEDS_INTERCEPTORS);
  const { timeout } = entry;
  return {
    name: entry.name.map(({ service, method }) => ({
      ...(service && { service }),
      ...(method && { method }),
    })),
    // grpc-js would read the text "0.5s" as 5 nanoseconds.
    ...(timeout && {
      timeout: { seconds: Math.floor(timeout / 1000), nanos: Math.round((timeout % 1000) * 1e6) },
    }),
  };
}
