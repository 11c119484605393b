/** Servers that answer at once, so that only the client's cost is measured. */
import { promisify } from 'node:util';
import * as grpc from '@grpc/grpc-js';
import { Echo } from '../../test/support/echo';
import { answerParent } from '../support/child';

const server = new grpc.Server({ 'grpc.max_receive_message_length': -1 });
const echo = (call: any, reply: any) => reply(null, call.request);
const count = (call: any, reply: any) => call.on('end', () => reply(null, {})).resume();
const repeat = (call: any) => {
  let left = call.request.replies;
  const pour = () => {
    while (left-- > 0) if (!call.write(call.request)) return call.once('drain', pour);
    call.end();
  };
  pour();
};
server.addService(Echo.service, {
  Read: echo,
  Write: echo,
  Upload: count,
  Watch: repeat,
  Sync: (call: any) => call.pipe(call),
});

// The channels of the many-methods case call these.
for (let index = 0; index < 2000; index++) {
  const { responseSerialize, requestDeserialize } = Echo.service.Read;
  server.register(
    `/bench.Wide/Method${index}`,
    echo,
    responseSerialize,
    requestDeserialize,
    'unary',
  );
}

const bind = promisify(server.bindAsync.bind(server));
answerParent(async ({ instances }: { instances: number }) => {
  const ports = Array.from({ length: instances }, () =>
    bind('127.0.0.1:0', grpc.ServerCredentials.createInsecure()),
  );
  return (await Promise.all(ports)).map((port) => `127.0.0.1:${port}`);
});
