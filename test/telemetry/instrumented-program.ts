/** Makes a retried call beside instrumentation-grpc, and prints the tree of its spans. */
import { GrpcInstrumentation } from '@opentelemetry/instrumentation-grpc';
import { createTracing, idOf, parentOf } from './sdk';

const [, , first, callSpan] = process.argv;
const { provider, tracer, spans } = createTracing();
provider.register();
if (first === 'ribbon') require('../../src');
new GrpcInstrumentation().enable();
// The instrumentation patches grpc-js when it is next required.
require('@grpc/grpc-js');
const { mochaHooks } = require('../support/cleanup');
const { configOf, connect } = require('../support/client');
const { unary } = require('../support/echo');
const { startServers, unavailable } = require('../support/servers');

function tree(parent: string | undefined, indent = ''): string[] {
  return spans
    .filter((span) => parentOf(span) === parent)
    .flatMap((span) => [indent + span.name, ...tree(idOf(span), `${indent}  `)]);
}

async function main() {
  const { addresses, arrivals, behave } = await startServers(2);
  behave((arrival: any) => (arrivals.length === 1 ? unavailable(arrival) : arrival.echo()));
  const options = { callSpan: callSpan === 'true' };
  const { client } = await connect(configOf({ listOfServers: addresses }), options);
  await tracer.startActiveSpan('caller', () => unary(client, 'Read'));
  console.log(JSON.stringify(tree(undefined)));
  await mochaHooks.afterEach();
}

void main();
