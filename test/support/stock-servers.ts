import * as grpc from '@grpc/grpc-js';
import { Stock } from '../../examples/clients/stock';
import { startServers } from './servers';

/**
 * Starts servers for `shop.Stock`, named A, B, C and so on. They stop when the test ends.
 * With `failFirst`, the fleet's first call of each method ends UNAVAILABLE.
 */
export async function startStockServers(count: number, { failFirst = false } = {}) {
  const calls: { method: string; server: string }[] = [];
  const handler = (method: string, server: string) => (call: any, callback: any) => {
    const isFirst = !calls.some((earlier) => earlier.method === method);
    calls.push({ method, server });
    if (failFirst && isFirst) callback({ code: grpc.status.UNAVAILABLE, details: 'not now' });
    else callback(null, { sku: call.request.sku, quantity: 7, server });
  };
  const { addresses } = await startServers(count, {
    setUp: ({ server, name }) =>
      server.addService(Stock.service, { Get: handler('Get', name), Take: handler('Take', name) }),
  });
  return { addresses, calls };
}
