/** nice-grpc takes a channel. `services` tells it each method's shape and `idempotency_level`. */
import { credentials } from '@grpc/grpc-js';
import { createChannel } from 'grpc-ribbon';
import { createClient } from 'nice-grpc';
import { StockDefinition } from './generated/nice-grpc/stock';
import { config, order } from './order';

const channel = createChannel('ribbon:///stock', credentials.createInsecure(), config, {
  services: [StockDefinition],
});
const stock = createClient(StockDefinition, channel);

void order(stock).finally(() => channel.close());
