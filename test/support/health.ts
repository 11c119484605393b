import { loadSync } from '@grpc/proto-loader';
import { fromRoot } from './paths';
import type { TestServer } from './servers';

const proto = loadSync(fromRoot('protos/grpc/health/v1/health.proto'), {
  enums: String,
  defaults: true,
});

/** A health service for test servers. Pass it to `startServers` as the options. */
export function healthService() {
  const statuses = new Map<string, string | undefined>();
  const watches: { server: string; call: any }[] = [];
  return {
    watches,
    setUp({ server, name }: TestServer) {
      server.addService(proto['grpc.health.v1.Health'] as any, {
        Watch(call: any) {
          watches.push({ server: name, call });
          const status = statuses.has(name) ? statuses.get(name) : 'SERVING';
          if (status) call.write({ status });
        },
      });
    },
    /** With no status, the server leaves a watch unanswered. */
    set(name: string, status: string | undefined) {
      statuses.set(name, status);
      for (const { server, call } of watches) if (server === name && status) call.write({ status });
    },
  };
}
