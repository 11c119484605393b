import { promisify } from 'node:util';
import * as grpc from '@grpc/grpc-js';
import { ECHO_INITIAL, ECHO_TRAILING, TestService, zeros } from './test-service';

/** Sends the headers that the client asked for, and returns the trailers. */
function echoMetadata(call: any): grpc.Metadata {
  const copy = (key: string) => {
    const metadata = new grpc.Metadata();
    for (const value of call.metadata.get(key)) metadata.add(key, value);
    return metadata;
  };
  if (call.metadata.get(ECHO_INITIAL).length > 0) call.sendMetadata(copy(ECHO_INITIAL));
  return copy(ECHO_TRAILING);
}

function requestedError({ responseStatus }: any) {
  return responseStatus?.code && { code: responseStatus.code, details: responseStatus.message };
}

function writeResponses(call: any, request: any): void {
  for (const { size } of request.responseParameters) call.write({ payload: zeros(size) });
}

const handlers = {
  emptyCall: (_call: any, callback: any) => callback(null, {}),
  unaryCall(call: any, callback: any) {
    const reply = { payload: zeros(call.request.responseSize) };
    callback(requestedError(call.request) || null, reply, echoMetadata(call));
  },
  streamingInputCall(call: any, callback: any) {
    let aggregatedPayloadSize = 0;
    call.on('data', (request: any) => (aggregatedPayloadSize += request.payload.body.length));
    call.on('end', () => callback(null, { aggregatedPayloadSize }));
  },
  streamingOutputCall(call: any) {
    writeResponses(call, call.request);
    call.end();
  },
  fullDuplexCall(call: any) {
    const trailers = echoMetadata(call);
    call.on('data', (request: any) => {
      const error = requestedError(request);
      if (error) call.emit('error', error);
      else writeResponses(call, request);
    });
    call.on('end', () => call.end(trailers));
  },
};

/** Serves `grpc.testing.TestService`, and gives each call's path and `traceparent` to `onCall`. */
export async function startNodeServer(
  credentials: grpc.ServerCredentials,
  onCall: (path: string, traceparent: string) => void,
  implementation: grpc.UntypedServiceImplementation = handlers,
) {
  const report: grpc.ServerInterceptor = ({ path }, call) =>
    new grpc.ServerInterceptingCall(call, {
      start: (start) =>
        start({
          onReceiveMetadata(metadata, next) {
            onCall(path, String(metadata.get('traceparent')[0]));
            next(metadata);
          },
        }),
    });
  const server = new grpc.Server({ interceptors: [report] });
  server.addService(TestService.service, implementation);
  const port = await promisify(server.bindAsync.bind(server))('127.0.0.1:0', credentials);
  return { port, stop: () => server.forceShutdown() };
}
