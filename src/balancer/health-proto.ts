/** The health service's `Watch`. It is described here, since a bundled program has no file to read. */
import type { MethodDefinition, ServiceDefinition } from '@grpc/grpc-js';
import type * as ProtoLoader from '@grpc/proto-loader';

export type Watch = MethodDefinition<{ service: string }, { status: string }>;

const V1 = {
  Health: {
    methods: {
      Watch: {
        requestType: 'Request',
        responseType: 'Response',
        responseStream: true,
        comment: '',
      },
    },
  },
  Request: { fields: { service: { type: 'string', id: 1 } } },
  Response: { fields: { status: { type: 'Status', id: 1 } } },
  Status: { values: { UNKNOWN: 0, SERVING: 1, NOT_SERVING: 2, SERVICE_UNKNOWN: 3 } },
};

let watch: Watch | undefined;

/** Loaded on first use: most channels have no health check, and the loader is slow to import. */
export function watchMethod(): Watch {
  if (watch) return watch;
  const { fromJSON } = require('@grpc/proto-loader') as typeof ProtoLoader;
  const root = { nested: { grpc: { nested: { health: { nested: { v1: { nested: V1 } } } } } } };
  const definition = fromJSON(root, { enums: String, defaults: true });
  return (watch = (definition['grpc.health.v1.Health'] as ServiceDefinition).Watch as Watch);
}
