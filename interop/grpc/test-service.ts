import { loadPackageDefinition } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';

/** Where Debian's grpc-proto puts gRPC's own protos. */
export const PROTO_ROOT = '/usr/share/grpc-proto';

const definition = loadSync('grpc/testing/test.proto', {
  includeDirs: [PROTO_ROOT],
  defaults: true,
});

export const { TestService, UnimplementedService } = (loadPackageDefinition(definition) as any).grpc
  .testing;

export const ECHO_INITIAL = 'x-grpc-test-echo-initial';
export const ECHO_TRAILING = 'x-grpc-test-echo-trailing-bin';

export function zeros(size: number): { body: Buffer } {
  return { body: Buffer.alloc(size) };
}
