// Printed from the schema. To update it: UPDATE_TYPES=1 npm test
import type { BalancerConfig } from './balancer-config';
import type { MethodConfig } from './method-config';

/** A gRPC service config with `ribbon` blocks. */
export type ServiceConfig = {
  /** Where editors find the JSON Schema. */
  readonly $schema?: string | undefined;
  /** Where a call goes. The first known one is used. */
  readonly loadBalancingConfig?:
    | readonly {
        /** grpc-ribbon's balancer. */
        readonly ribbon?: BalancerConfig | undefined;
        /** The same balancer, with RoundRobinRule. */
        readonly round_robin?: Readonly<Record<string, never>> | undefined;
        readonly [key: string]: unknown;
      }[]
    | undefined;
  /** A policy's name, if loadBalancingConfig is absent. */
  readonly loadBalancingPolicy?: string | undefined;
  /** How a call is made. */
  readonly methodConfig?: readonly MethodConfig[] | undefined;
  /** Stops retries and hedges while many calls fail. Default off. */
  readonly retryThrottling?:
    | {
        /** A failure costs one token. At half of these, retries stop. */
        readonly maxTokens: number;
        /** Tokens that a success gives back. */
        readonly tokenRatio: number;
      }
    | undefined;
  /** Watches each instance's grpc.health.v1 service. Default off. */
  readonly healthCheckConfig?:
    | {
        /** The name to watch. Default "", the whole server. */
        readonly serviceName?: string | undefined;
      }
    | undefined;
};
