/** proto-loader keeps `idempotency_level`, so `Get` is retried and `Take` is not, with no config. */
import { promisify } from 'node:util';
import { credentials } from '@grpc/grpc-js';
import { ribbon } from 'grpc-ribbon';
import { config, order } from './order';
import { Stock } from './stock';

const stock = new Stock('ribbon:///stock', credentials.createInsecure(), ribbon(config));

void order({
  get: promisify(stock.get.bind(stock)),
  take: promisify(stock.take.bind(stock)),
}).finally(() => stock.close());
