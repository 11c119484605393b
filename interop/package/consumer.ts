/** A user's program. The test compiles it outside the checkout, as CommonJS and as an ES module. */
import { promisify } from 'node:util';
import { credentials, loadPackageDefinition } from '@grpc/grpc-js';
import type { GrpcObject, ServiceClientConstructor } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { ribbon, ribbonChannel } from 'grpc-ribbon';
import type { ServiceConfig } from 'grpc-ribbon';

const shop = loadPackageDefinition(loadSync('stock.proto')).shop as GrpcObject;
const Stock = shop.Stock as ServiceClientConstructor;

const config: ServiceConfig = {
  loadBalancingConfig: [
    { ribbon: { rule: 'RoundRobinRule', listOfServers: process.argv.slice(2) } },
  ],
  // This makes the package load the proto that it ships.
  healthCheckConfig: { serviceName: '' },
};

export const misspelt: ServiceConfig = {
  // @ts-expect-error The types are exact: they have not decayed to `any`.
  methodConfig: [{ name: [{}], ribbon: { readTimeuot: '1s' } }],
};

async function main(): Promise<void> {
  const stock = new Stock('ribbon:///stock', credentials.createInsecure(), ribbon(config));
  const get = promisify(stock.Get!.bind(stock));
  const instances = () => ribbonChannel(stock).snapshot().instances;
  do await new Promise((resolve) => setTimeout(resolve, 10));
  while (instances().some(({ state }) => state === 'connecting'));
  for (let call = 0; call < 9; call++) await get({ sku: 'apple' });
  console.log(JSON.stringify(instances().map(({ calls }) => calls)));
  stock.close();
}

void main();
