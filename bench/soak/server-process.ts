/** One Echo server of the soak test. */
import { promisify } from 'node:util';
import * as grpc from '@grpc/grpc-js';
import { Echo } from '../../test/support/echo';
import { answerParent } from '../support/child';
import { openLedger } from './ledger';
import { METHODS } from './methods';
import type { Method } from './methods';

const [name, ledgerFolder] = process.argv.slice(2);
const record = openLedger(ledgerFolder, name);
const server = new grpc.Server();

function handler({ isWrite, requestStream, responseStream }: Method) {
  return (call: any, callback: any) => {
    const received: string[] = [];
    const receive = ({ id }: { id: string }) => {
      if (isWrite && received.length === 0) record(parseInt(id));
      received.push(id);
    };
    const answer = () => {
      if (!responseStream) return callback(null, { id: received.join(), server: name });
      for (const id of received) call.write({ id, server: name });
      call.end();
    };
    if (requestStream) return void call.on('data', receive).on('end', answer);
    receive(call.request);
    answer();
  };
}

server.addService(
  Echo.service,
  Object.fromEntries(METHODS.map((method) => [method.name, handler(method)])),
);

answerParent(({ listenOn }: { listenOn?: string }) =>
  listenOn
    ? promisify(server.bindAsync.bind(server))(listenOn, grpc.ServerCredentials.createInsecure())
    : promisify(server.tryShutdown.bind(server))(),
);
