/** One instance of the Stock service, in a process of its own. It takes orders from fleet.ts. */
import * as grpc from '@grpc/grpc-js';
import type { Order } from './fleet';
import { Stock } from './stock';
import type { StockLevel, StockRequest } from './stock';

const [, , name = ''] = process.argv;
let slowdown = 1;
let doomed = false;
const inFlight = new Set<StockRequest>();

// The pipe to the parent closes however the parent ends, even by SIGKILL.
process.on('disconnect', () => process.exit());
process.on('message', (order: Order) => {
  if (order.type === 'slow') slowdown = order.factor;
  else doomed = true;
});

const get: grpc.handleUnaryCall<StockRequest, StockLevel> = ({ request }, reply) => {
  inFlight.add(request);
  // Each client asks for a SKU of its own. Dying with a call of each in hand is fair to both.
  if (doomed && [...inFlight].some(({ sku }) => sku !== request.sku)) {
    process.kill(process.pid, 'SIGKILL');
  }
  // Calls do not queue, so one client's load never delays the other.
  const serviceTime = (15 + 10 * Math.random()) * slowdown;
  setTimeout(() => {
    inFlight.delete(request);
    reply(null, { sku: request.sku, quantity: 7, server: name });
  }, serviceTime);
};

const server = new grpc.Server();
server.addService(Stock.service, { Get: get });
server.bindAsync('127.0.0.1:0', grpc.ServerCredentials.createInsecure(), (error, port) => {
  if (error) throw error;
  // Without a callback, a parent that is already gone would be an uncaught error.
  process.send?.(port, (unsent: Error | null) => unsent && process.exit());
});
