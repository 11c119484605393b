import { textAt } from './json';

const KEYS = ['gRPC_port', 'gRPC.port', 'grpc.port', 'grpc'];

/** A Spring service registers its HTTP port, and gives its gRPC port in the metadata. */
export function grpcPortIn(metadata: unknown): string | undefined {
  return KEYS.map((key) => textAt(metadata, key)?.trim()).find((port) =>
    /^-?\d+$/.test(port ?? ''),
  );
}
