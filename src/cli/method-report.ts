/** One method's effective policy, with where each value comes from. */
import { status } from '@grpc/grpc-js';
import type { Config } from '../config';
import { layersOf, matchingEntries, resolvePolicy } from '../config/merge';
import type { CallPolicy } from '../config/method-schema';
import type { Declared, MethodPolicy } from '../config/policy';
import { isUnary } from '../support/method';
import type { Method } from '../support/method';
import { worstCase } from './worst-case';
import type { WorstCase } from './worst-case';

interface Sourced {
  readonly value: unknown;
  /** A path in the config, `default`, or the reason that the config does not decide. */
  readonly from: string;
}

export interface MethodReport {
  readonly method: string;
  readonly policy: Readonly<Record<string, Sourced>>;
  readonly limits: readonly Sourced[];
  readonly breakers: readonly Sourced[];
  readonly worstCase: WorstCase;
  /** Present when it is left to the proto or the call whether the method is idempotent. */
  readonly worstCaseIfIdempotent?: WorstCase;
}

export function reportMethod(config: Config, method: Method, label: string): MethodReport {
  const policy = resolvePolicy(config, method);
  const { connectTimeout } = config.balancer;
  return {
    method: label,
    policy: sourcedValues(config, method, policy),
    limits: policy.limits.map(sourced),
    breakers: policy.breakers.map(sourced),
    worstCase: worstCase(policy, connectTimeout),
    ...(policy.idempotent === undefined && {
      worstCaseIfIdempotent: worstCase({ ...policy, idempotent: true }, connectTimeout),
    }),
  };
}

function sourcedValues(config: Config, method: Method, policy: MethodPolicy) {
  const entries = matchingEntries(config, method);
  const layers = layersOf(entries);
  const nearest = entries.at(-1);
  const origin = (key: keyof CallPolicy): string | undefined =>
    layers.findLast(({ keys }) => keys[key] !== undefined)?.path;
  const merged = (key: keyof CallPolicy & keyof MethodPolicy, otherwise = 'default'): Sourced => ({
    value: policy[key],
    from: origin(key) ?? otherwise,
  });
  const standard = (key: keyof MethodPolicy & keyof NonNullable<typeof nearest>): Sourced => ({
    value: policy[key],
    from: nearest?.[key] === undefined ? 'default' : nearest.path,
  });
  const notForStreams = (given: Sourced, isOff: boolean): Sourced =>
    !isUnary(method) && isOff ? { ...given, from: 'it is a stream' } : given;
  const unlessDeclared = method.idempotent ? 'the proto' : 'default';

  return {
    timeout: standard('timeout'),
    readTimeout: notForStreams(merged('readTimeout'), policy.readTimeout === Infinity),
    waitForReady: standard('waitForReady'),
    idempotent: merged(
      'idempotent',
      (policy.idempotent && !method.idempotent && origin('okToRetryOnAllOperations')) ||
        unlessDeclared,
    ),
    maxAutoRetries: merged('maxAutoRetries'),
    maxAutoRetriesNextServer: merged('maxAutoRetriesNextServer'),
    retryableStatusCodes: {
      ...merged('retryableStatusCodes'),
      value: Array.from(policy.retryableStatusCodes, (code) => status[code]),
    },
    retryBackoff: merged('retryBackoff'),
    retryBudget: merged('retryBudget'),
    hedge: notForStreams({ ...merged('hedge'), value: policy.hedge ?? false }, true),
    maxRequestMessageBytes: standard('maxRequestMessageBytes'),
    maxResponseMessageBytes: standard('maxResponseMessageBytes'),
  };
}

function sourced({ settings, path }: Declared<object>): Sourced {
  // The keys of `overrides` are call-key values, which are never shown.
  const { overrides, ...rest } = settings as { overrides?: object };
  const count = Object.keys(overrides ?? {}).length;
  return { value: count > 0 ? { ...rest, overrides: count } : rest, from: path };
}
