import * as grpc from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { fromRoot } from './paths';

const definition = loadSync(fromRoot('protos/ribbon/test/echo.proto'), { defaults: true });

/** The generated client class. `Echo.service` is its definition. */
export const Echo = (grpc.loadPackageDefinition(definition) as any).ribbon.test.Echo;

/** A unary call as a promise. `rest` is metadata, call options or both. */
export function unary(client: any, method: string, request = {}, ...rest: unknown[]): Promise<any> {
  return new Promise((resolve, reject) => {
    client[method](request, ...rest, (error: Error | null, reply: unknown) =>
      error ? reject(error) : resolve(reply),
    );
  });
}

/** The error that a call ends with. Rejects if the call succeeds. */
export function failure(call: Promise<unknown>): Promise<grpc.ServiceError> {
  return call.then(
    () => Promise.reject(new Error('The call succeeded')),
    (error) => error,
  );
}

export function metadataOf(entries: Record<string, string>, options?: grpc.MetadataOptions) {
  const metadata = new grpc.Metadata(options);
  for (const [key, value] of Object.entries(entries)) metadata.add(key, value);
  return metadata;
}
