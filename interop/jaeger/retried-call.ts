/** One traced call that fails on the first instance it reaches, and succeeds on the other. */
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import * as grpc from '@grpc/grpc-js';
import { propagation, ROOT_CONTEXT, SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { JaegerExporter } from '@opentelemetry/exporter-jaeger';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { Stock } from '../../examples/demo/stock';
import { ribbon, ribbonChannel } from '../../src';
import { unary } from '../../test/support/echo';
import { unregisterSdk } from '../../test/telemetry/sdk';
import { until } from '../../test/support/until';

export interface TracedServer {
  service: string;
  address: string;
  zone: string;
}

/** The spans: the caller's, the call's, two attempts' and two servers'. */
export const SPAN_COUNT = 6;

export async function makeRetriedCall(
  collector: string,
): Promise<{ traceId: string; route: TracedServer[] }> {
  const route: TracedServer[] = [];
  const servers = await Promise.all(['a', 'b'].map((zone) => startServer(collector, zone, route)));
  const provider = providerFor('storefront', collector);
  provider.register();
  const listOfServers = servers.map(({ address, zone }) => ({ address, zone }));
  const options = ribbon({ loadBalancingConfig: [{ ribbon: { listOfServers } }] });
  const client = new Stock('ribbon:///stock', grpc.credentials.createInsecure(), options);
  try {
    const instances = () => ribbonChannel(client).snapshot().instances;
    await until(() => instances().filter(({ state }) => state === 'ready').length === 2);
    // A first call runs cold code, which would take up most of the timeline.
    await unary(client, 'Take');
    const traceId = await provider.getTracer('shop').startActiveSpan('checkout', async (span) => {
      await unary(client, 'Get', { sku: 'teapot' });
      span.end();
      return span.spanContext().traceId;
    });
    return { traceId, route };
  } finally {
    client.close();
    await Promise.all([provider.shutdown(), ...servers.map((server) => server.stop())]);
    unregisterSdk();
  }
}

async function startServer(collector: string, zone: string, route: TracedServer[]) {
  const service = `stock-${zone}`;
  const provider = providerFor(service, collector);
  const server = new grpc.Server();
  server.addService(Stock.service, {
    Take: (_: unknown, reply: grpc.sendUnaryData<unknown>) => reply(null, {}),
    async Get(call: grpc.ServerUnaryCall<unknown, unknown>, reply: grpc.sendUnaryData<unknown>) {
      const fails = route.push(traced) === 1;
      const parent = propagation.extract(ROOT_CONTEXT, call.metadata.getMap());
      const tracer = provider.getTracer('stock');
      const span = tracer.startSpan('shop.Stock/Get', { kind: SpanKind.SERVER }, parent);
      // Some work, so that the span can be seen on a timeline.
      await setTimeout(fails ? 20 : 40);
      if (fails) span.setStatus({ code: SpanStatusCode.ERROR });
      span.end();
      reply(fails ? { code: grpc.status.UNAVAILABLE } : null, { quantity: 7 });
    },
  });
  const bind = promisify(server.bindAsync.bind(server));
  const port = await bind('127.0.0.1:0', grpc.ServerCredentials.createInsecure());
  const traced: TracedServer = { service, zone, address: `127.0.0.1:${port}` };
  return {
    ...traced,
    stop() {
      server.forceShutdown();
      return provider.shutdown();
    },
  };
}

function providerFor(service: string, endpoint: string): NodeTracerProvider {
  return new NodeTracerProvider({
    resource: resourceFromAttributes({ 'service.name': service }),
    // oxlint-disable-next-line typescript/no-deprecated -- The Jaeger under test predates OTLP.
    spanProcessors: [new BatchSpanProcessor(new JaegerExporter({ endpoint }))],
  });
}
