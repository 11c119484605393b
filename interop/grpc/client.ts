/**
 * gRPC's standard interop client, through the wrapped channel with retries, limits and tracing on.
 * `--server_port` may list several ports, separated by commas: the case then runs once for each.
 * It prints one line of JSON for each attempt's span.
 */
import { readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { parseArgs } from 'node:util';
import { compressionAlgorithms, credentials } from '@grpc/grpc-js';
import type { ChannelOptions } from '@grpc/grpc-js';
import {
  InMemorySpanExporter,
  NodeTracerProvider,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-node';
import { createChannel } from 'grpc-ribbon';
import type { Rule, ServiceConfig } from 'grpc-ribbon';
import { until } from '../../test/support/until';
import { CASES } from './cases';
import { TestService, UnimplementedService } from './test-service';

const { values: flags } = parseArgs({
  options: {
    server_host: { type: 'string', default: 'localhost' },
    server_host_override: { type: 'string' },
    server_port: { type: 'string' },
    test_case: { type: 'string', default: 'large_unary' },
    use_tls: { type: 'string', default: 'false' },
    use_test_ca: { type: 'string', default: 'false' },
    ca_file: { type: 'string' },
    cert_file: { type: 'string' },
    key_file: { type: 'string' },
  },
});

function refuse(problem: string): never {
  console.error(problem);
  process.exit(2);
}

function isOn(flag: 'use_tls' | 'use_test_ca'): boolean {
  if (!/^(true|false)$/i.test(flags[flag])) refuse(`--${flag} is true or false`);
  return flags[flag].toLowerCase() === 'true';
}

function channelCredentials() {
  if (!isOn('use_tls')) return credentials.createInsecure();
  const read = (file?: string) => (file === undefined ? null : readFileSync(file));
  if (isOn('use_test_ca') && !flags.ca_file) refuse('--use_test_ca needs --ca_file');
  return credentials.createSsl(read(flags.ca_file), read(flags.key_file), read(flags.cert_file));
}

if (!Object.hasOwn(CASES, flags.test_case)) {
  refuse(`--test_case is one of: ${Object.keys(CASES).join(', ')}`);
}
const host = isIPv6(flags.server_host) ? `[${flags.server_host}]` : flags.server_host;
const ports = (flags.server_port ?? refuse('--server_port is required')).split(',');

/** The position of the server that calls try first. A rotation would split a case's calls. */
let turn = 0;
const inTurn: Rule = {
  choose: (candidates) => candidates.find(({ position }) => position === turn) ?? candidates[0]!,
};

const config: ServiceConfig = {
  loadBalancingConfig: [
    {
      ribbon: {
        rule: 'InTurn',
        listOfServers: ports.map((port) => `${host}:${port}`),
        connectTimeout: '20s',
      },
    },
  ],
  methodConfig: [
    {
      name: [{}],
      ribbon: {
        okToRetryOnAllOperations: true,
        readTimeout: '20s',
        maxAutoRetries: 1,
        maxAutoRetriesNextServer: 1,
        limits: [
          { type: 'tokenBucket', rate: 100, maxWait: '1s' },
          { type: 'concurrency', limit: 10 },
        ],
      },
    },
  ],
};

const open = (channelOptions: ChannelOptions) =>
  createChannel(`ribbon:///${flags.server_host_override ?? host}`, channelCredentials(), config, {
    services: [TestService.service, UnimplementedService.service],
    rules: { InTurn: () => inTurn },
    channelOptions,
  });

async function main(): Promise<void> {
  const spans = new InMemorySpanExporter();
  const provider = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(spans)] });
  provider.register();
  const plain = open({});
  const gzip = open({ 'grpc.default_compression_algorithm': compressionAlgorithms.gzip });
  const clientOn = (Client: any, channelOverride: unknown) =>
    new Client('', credentials.createInsecure(), { channelOverride });
  const clients = {
    test: clientOn(TestService, plain),
    compressing: clientOn(TestService, gzip),
    unimplemented: clientOn(UnimplementedService, plain),
  };
  try {
    for (const channel of [plain, gzip]) {
      const states = () => channel.snapshot().instances.map(({ state }) => state);
      await until(() => states().length > 0 && !states().includes('connecting'), 30_000);
    }
    for (turn of ports.keys()) await CASES[flags.test_case]!(clients);
  } finally {
    plain.close();
    gzip.close();
  }
  await provider.forceFlush();
  for (const span of spans.getFinishedSpans()) {
    if (!('ribbon.attempt' in span.attributes)) continue;
    console.log(JSON.stringify({ spanId: span.spanContext().spanId, ...span.attributes }));
  }
}

main().catch((error: Error) => {
  console.error(`${flags.test_case} failed: ${error.message}`);
  process.exitCode = 1;
});
