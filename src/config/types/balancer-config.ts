// Printed from the schema. To update it: UPDATE_TYPES=1 npm test
import type { RuleConfig } from './rule-config';

/** Where a call goes. */
export type BalancerConfig = {
  /** Chooses the instance for a call. Default AdaptiveRule. */
  readonly rule?: RuleConfig | undefined;
  /** A fixed list of servers. */
  readonly listOfServers?:
    | string
    | readonly (
        | string
        | {
            /** host:port, [v6]:port or unix:path. */
            readonly address: string;
            /** Its share of the calls; 0 drains it. Default: 1. */
            readonly weight?: number | undefined;
            /** The zone that it runs in. Default: none. */
            readonly zone?: string | undefined;
          }
      )[]
    | undefined;
  /** Where to look the servers up. */
  readonly discovery?:
    | {
        readonly type: 'file' | (string & {});
        /** A JSON file that holds a list like listOfServers. */
        readonly path: string;
      }
    | {
        readonly type: 'dns' | (string & {});
        /** The name to look up. Default: the service name in the target. */
        readonly name?: string | undefined;
        /** A (which includes AAAA) or SRV. Default: A. */
        readonly record?: 'A' | 'SRV' | 'a' | 'srv' | (string & {}) | undefined;
        /** The port of every server. Required with A records. */
        readonly port?: number | undefined;
        /** The DNS servers to ask, as ip or ip:port. Default: the system's. */
        readonly servers?: readonly string[] | undefined;
      }
    | {
        readonly type: 'eureka' | (string & {});
        /** Such as http://user:password@host:8761/eureka; a list, or comma-separated. */
        readonly url: string | readonly string[];
        /** Dial an instance's ipAddr rather than look up its hostName. Default: true. */
        readonly preferIpAddress?: boolean | undefined;
      }
    | {
        readonly type: 'consul' | (string & {});
        /** The Consul agent. Default: http://127.0.0.1:8500. */
        readonly url?: string | undefined;
        /** An ACL token that may read the service and its nodes. Default: none. */
        readonly token?: string | undefined;
        /** Only instances with this tag. Default: all. */
        readonly tag?: string | undefined;
        /** The datacenter. Default: the agent's. */
        readonly datacenter?: string | undefined;
      }
    | {
        readonly type: 'kubernetes' | (string & {});
        /** The namespace of the Service. Default: that of the pod, else "default". */
        readonly namespace?: string | undefined;
        /** The name of the port. Default: the only port, else the one named grpc. */
        readonly portName?: string | undefined;
        /** The API server. Default: the in-cluster one. */
        readonly url?: string | undefined;
        /** A bearer token's file. Default: the pod's, for the in-cluster URL only. */
        readonly tokenFile?: string | undefined;
        /** The CA to trust, as PEM. Default: the pod's, for the in-cluster URL only. */
        readonly caFile?: string | undefined;
      }
    | undefined;
  /** Between look-ups. Default 30s. A duration: milliseconds, or text such as `"0.5s"`. */
  readonly serverListRefreshInterval?: string | number | undefined;
  /** For TCP, TLS and HTTP/2 together. Default 2s. A duration: milliseconds, or text such as `"0.5s"`. */
  readonly connectTimeout?: string | number | undefined;
  /** Calls in flight on an instance before others are preferred. Default none. */
  readonly activeConnectionsLimit?: number | undefined;
  /** Ejects an instance that keeps failing. */
  readonly instanceBreaker?:
    | {
        /** Failures in a row that eject an instance. Default 3. */
        readonly failures?: number | undefined;
        /** The first ejection. Default 10s, or `maxEjection`. A duration: milliseconds, or text such as `"0.5s"`. */
        readonly baseEjection?: string | number | undefined;
        /** The longest ejection. Default 30s; under AdaptiveRule, `baseEjection`. A duration: milliseconds, or text such as `"0.5s"`. */
        readonly maxEjection?: string | number | undefined;
      }
    | undefined;
  /** The caller's zone. Default none. */
  readonly zone?: string | undefined;
  /** How calls keep to the caller's zone. Default prefer. */
  readonly zonePolicy?: 'prefer' | 'only' | 'ignore' | (string & {}) | undefined;
  /** Time over which a new instance's share grows. Default none. A duration: milliseconds, or text such as `"0.5s"`. */
  readonly slowStart?: string | number | undefined;
};
