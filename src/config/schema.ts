/** The service config. Its types, its validation and the JSON Schema all come from here. */
/* oxlint-disable typescript/explicit-module-boundary-types -- the types are inferred from here */
import * as v from 'valibot';
import { discoverySchema, listOfServersSchema } from '../resolver/settings';
import { ruleSchema } from '../rules';
import { key, requiredKey } from '../support/key';
import { duration, positiveCount, positiveDuration, positiveNumber, text } from '../support/values';
import { methodEntrySchema } from './method-schema';

export const DEFAULT_CONNECT_TIMEOUT = 2000;

const instanceBreaker = v.pipe(
  v.strictObject({
    failures: key(positiveCount, 'Failures in a row that eject an instance. Default 3.', 3),
    baseEjection: key(positiveDuration, 'The first ejection. Default 10s, or `maxEjection`.'),
    maxEjection: key(
      positiveDuration,
      'The longest ejection. Default 30s; under AdaptiveRule, `baseEjection`.',
    ),
  }),
  v.check(
    ({ baseEjection = 0, maxEjection = Infinity }) => baseEjection <= maxEjection,
    'maxEjection is below baseEjection',
  ),
);

/** A default gives way to the bound that was set. */
function withEjections(given: v.InferOutput<typeof instanceBreaker>, rule: string) {
  const baseEjection = given.baseEjection ?? Math.min(10_000, given.maxEjection ?? Infinity);
  // AdaptiveRule promises a recovered instance its share soon, however long it was ill.
  const longest = rule === 'AdaptiveRule' ? baseEjection : Math.max(30_000, baseEjection);
  return { failures: given.failures, baseEjection, maxEjection: given.maxEjection ?? longest };
}

export function balancerSchema(customRules: readonly string[]) {
  return v.pipe(
    v.strictObject({
      rule: key(
        ruleSchema(customRules),
        'Chooses the instance for a call. Default AdaptiveRule.',
        'AdaptiveRule',
      ),
      listOfServers: key(listOfServersSchema, 'A fixed list of servers.'),
      discovery: key(discoverySchema, 'Where to look the servers up.'),
      serverListRefreshInterval: key(positiveDuration, 'Between look-ups. Default 30s.', '30s'),
      connectTimeout: key(
        positiveDuration,
        'For TCP, TLS and HTTP/2 together. Default 2s.',
        DEFAULT_CONNECT_TIMEOUT,
      ),
      activeConnectionsLimit: key(
        positiveCount,
        'Calls in flight on an instance before others are preferred. Default none.',
      ),
      instanceBreaker: key(instanceBreaker, 'Ejects an instance that keeps failing.', {}),
      zone: key(text, "The caller's zone. Default none."),
      zonePolicy: key(
        v.picklist(['prefer', 'only', 'ignore']),
        "How calls keep to the caller's zone. Default prefer.",
        'prefer',
      ),
      slowStart: key(duration, "Time over which a new instance's share grows. Default none.", 0),
    }),
    v.check(
      (given) => given.listOfServers === undefined || given.discovery === undefined,
      'has both listOfServers and discovery; keep one',
    ),
    v.check(
      (given) => given.zonePolicy !== 'only' || given.zone !== undefined,
      'zonePolicy "only" needs the caller\'s zone',
    ),
    v.transform((given) => ({
      ...given,
      instanceBreaker: withEjections(given.instanceBreaker, given.rule.name),
      activeConnectionsLimit: given.activeConnectionsLimit ?? Infinity,
    })),
  );
}

const retryThrottling = v.strictObject({
  maxTokens: requiredKey(
    v.pipe(positiveNumber, v.maxValue(1000)),
    'A failure costs one token. At half of these, retries stop.',
  ),
  tokenRatio: requiredKey(positiveNumber, 'Tokens that a success gives back.'),
});

const healthCheckConfig = v.strictObject({
  serviceName: key(v.string(), 'The name to watch. Default "", the whole server.', ''),
});

export function serviceConfigSchema(customRules: readonly string[]) {
  const policy = v.looseObject({
    ribbon: key(balancerSchema(customRules), "grpc-ribbon's balancer."),
    round_robin: key(v.strictObject({}), 'The same balancer, with RoundRobinRule.'),
  });
  return v.strictObject({
    $schema: key(v.string(), 'Where editors find the JSON Schema.'),
    loadBalancingConfig: key(v.array(policy), 'Where a call goes. The first known one is used.'),
    loadBalancingPolicy: key(v.string(), "A policy's name, if loadBalancingConfig is absent."),
    methodConfig: key(v.array(methodEntrySchema), 'How a call is made.'),
    retryThrottling: key(
      retryThrottling,
      'Stops retries and hedges while many calls fail. Default off.',
    ),
    healthCheckConfig: key(
      healthCheckConfig,
      "Watches each instance's grpc.health.v1 service. Default off.",
    ),
  });
}

export type ValidConfig = v.InferOutput<ReturnType<typeof serviceConfigSchema>>;
export type BalancerSettings = v.InferOutput<ReturnType<typeof balancerSchema>>;
