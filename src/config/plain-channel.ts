/** The config of a plain channel, which has our balancer but none of the interceptors. */
import { ConfigError } from '../support/config-error';
import type { Entry } from './entries';
import type { Config } from './parse';
import { isRecord } from './wording';

const NEEDS_INTERCEPTORS = 'has no effect on a plain channel; use ribbon() or createChannel()';
const INTERCEPTOR_KEYS = [
  'ribbon',
  'waitForReady',
  'maxRequestMessageBytes',
  'maxResponseMessageBytes',
] as const;

/** The part that grpc-js carries out itself. Throws for what needs the interceptors. */
export function plainChannelConfig(config: Config): {
  methodConfig: object[];
  retryThrottling?: object;
} {
  if (hasFieldKey(config.balancer.rule)) {
    throw new ConfigError('loadBalancingConfig', `a rule's "field" key ${NEEDS_INTERCEPTORS}`);
  }
  const { retryThrottling } = config;
  return { methodConfig: config.entries.map(forGrpc), ...(retryThrottling && { retryThrottling }) };
}

function hasFieldKey(rule: unknown): boolean {
  if (!isRecord(rule)) return false;
  return (isRecord(rule.key) && 'field' in rule.key) || hasFieldKey(rule.subRule);
}

function forGrpc(entry: Entry): object {
  const key = INTERCEPTOR_KEYS.find((name) => entry[name] !== undefined && entry[name] !== false);
  if (key) throw new ConfigError(`${entry.path}.${key}`, NEEDS_INTERCEPTORS);
  const { timeout, retryPolicy, hedgingPolicy } = entry;
  return {
    name: entry.name.map(({ service, method }) => ({
      ...(service && { service }),
      ...(method && { method }),
    })),
    // grpc-js would read the text "0.5s" as 5 nanoseconds.
    ...(timeout && {
      timeout: { seconds: Math.floor(timeout / 1000), nanos: Math.round((timeout % 1000) * 1e6) },
    }),
    ...(retryPolicy && {
      retryPolicy: {
        ...retryPolicy,
        initialBackoff: inSeconds(retryPolicy.initialBackoff),
        maxBackoff: inSeconds(retryPolicy.maxBackoff),
      },
    }),
    ...(hedgingPolicy && {
      hedgingPolicy: { ...hedgingPolicy, hedgingDelay: inSeconds(hedgingPolicy.hedgingDelay) },
    }),
  };
}

function inSeconds(milliseconds: number): string {
  return `${(milliseconds / 1000).toFixed(9)}s`;
}
