/** ts-proto's grpc-js output drops `idempotency_level`, so the config names the safe methods. */
import { promisify } from 'node:util';
import { credentials } from '@grpc/grpc-js';
import { ribbon } from 'grpc-ribbon';
import { StockClient } from './generated/ts-proto/stock';
import type { StockLevel, StockRequest } from './generated/ts-proto/stock';
import { config, order } from './order';

const stock = new StockClient(
  'ribbon:///stock',
  credentials.createInsecure(),
  ribbon({
    ...config,
    methodConfig: [
      { name: [{ service: 'shop.Stock', method: 'Get' }], ribbon: { idempotent: true } },
    ],
  }),
);

void order({
  get: promisify<StockRequest, StockLevel>(stock.get.bind(stock)),
  take: promisify<StockRequest, StockLevel>(stock.take.bind(stock)),
}).finally(() => stock.close());
