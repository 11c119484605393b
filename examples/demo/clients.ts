/** The two clients. Both may try a failed call once more. */
import { credentials } from '@grpc/grpc-js';
import type { TracerProvider } from '@opentelemetry/api';
import { ribbon } from 'grpc-ribbon';
import { Stock } from './stock';
import type { StockClient } from './stock';

export function roundRobinClient(addresses: string[]): StockClient {
  const retryPolicy = {
    maxAttempts: 2,
    initialBackoff: '0.01s',
    maxBackoff: '0.1s',
    backoffMultiplier: 2,
    retryableStatusCodes: ['UNAVAILABLE'],
  };
  return new Stock(`ipv4:${addresses.join()}`, credentials.createInsecure(), {
    'grpc.enable_http_proxy': 0,
    'grpc.service_config': JSON.stringify({
      loadBalancingConfig: [{ round_robin: {} }],
      methodConfig: [{ name: [{ service: 'shop.Stock' }], retryPolicy }],
    }),
  });
}

/** Nothing is tuned: the rule and the retry are the defaults. */
export function ribbonClient(addresses: string[], tracerProvider: TracerProvider): StockClient {
  const config = { loadBalancingConfig: [{ ribbon: { listOfServers: addresses } }] };
  return new Stock(
    'ribbon:///stock',
    credentials.createInsecure(),
    ribbon(config, { tracerProvider }),
  );
}
