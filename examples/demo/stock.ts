/** The client and server definitions of protos/shop/stock.proto. */
import { dirname, join } from 'node:path';
import * as grpc from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';

export interface StockRequest {
  sku: string;
}

export interface StockLevel {
  sku: string;
  quantity: number;
  server: string;
}

export interface StockClient extends grpc.Client {
  Get(
    request: StockRequest,
    options: grpc.CallOptions,
    callback: grpc.requestCallback<StockLevel>,
  ): grpc.ClientUnaryCall;
}

interface StockConstructor {
  new (
    target: string,
    credentials: grpc.ChannelCredentials,
    options: grpc.ClientOptions,
  ): StockClient;
  service: grpc.ServiceDefinition;
}

const root = dirname(require.resolve('grpc-ribbon/package.json'));
const loaded: unknown = grpc.loadPackageDefinition(loadSync(join(root, 'protos/shop/stock.proto')));

export const { Stock } = (loaded as { shop: { Stock: StockConstructor } }).shop;
