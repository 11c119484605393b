import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { ServerCredentials } from '@grpc/grpc-js';
import type { UntypedServiceImplementation } from '@grpc/grpc-js';
import { afterTest } from '../../test/support/cleanup';
import { fromRoot } from '../../test/support/paths';
import { runNode } from '../../test/support/run';
import { scratchFolder, startProgram } from '../support/programs';
import type { Identity } from './certificates';
import { startNodeServer } from './node-server';
import { PROTO_ROOT } from './test-service';

export interface Tls extends Identity {
  /** Set for mutual TLS. */
  clientCa?: string;
}

export interface Member {
  port: number;
  /** The path of each call that it received, by the id of the span in its `traceparent`. */
  calls: Map<string, string>;
  stop(): unknown;
}

function callLog() {
  const calls = new Map<string, string>();
  const record = (path: string, traceparent: string) => calls.set(traceparent.split('-')[2]!, path);
  return { calls, record };
}

export async function startNode(tls?: Tls, handlers?: UntypedServiceImplementation) {
  const { calls, record } = callLog();
  const credentials = tls
    ? ServerCredentials.createSsl(
        tls.clientCa ? readFileSync(tls.clientCa) : null,
        [{ cert_chain: readFileSync(tls.cert), private_key: readFileSync(tls.key) }],
        tls.clientCa !== undefined,
      )
    : ServerCredentials.createInsecure();
  return { calls, ...(await startNodeServer(credentials, record, handlers)) } satisfies Member;
}

export async function startPython(tls?: Tls): Promise<Member> {
  const { calls, record } = callLog();
  // Debian's Python packages belong to its own interpreter, which need not be first on the PATH.
  const program = startProgram('/usr/bin/python3', [
    fromRoot('interop/grpc/python-server.py'),
    ...asFlags({
      proto_root: PROTO_ROOT,
      generate_into: scratchFolder(),
      cert_file: tls?.cert,
      key_file: tls?.key,
      client_ca_file: tls?.clientCa,
    }),
  ]);
  const port = await new Promise<number>((resolve, reject) => {
    program.process.on('close', () => reject(new Error(program.output())));
    createInterface(program.process.stdout!).on('line', (line) => {
      const [kind, value, traceparent] = line.split(' ');
      if (kind === 'port') resolve(Number(value));
      else record(value!, traceparent!);
    });
  });
  return { port, calls, stop: () => program.stop() };
}

/** A TCP relay in front of `port` that counts bytes. It closes when the test ends. */
export async function countBytes(port: number) {
  const bytes = { sent: 0, received: 0 };
  const relay = createServer((client) => {
    const server = connect(port, '127.0.0.1');
    client.on('data', (chunk) => (bytes.sent += chunk.length)).on('error', () => server.destroy());
    server.on('data', (chunk) => (bytes.received += chunk.length));
    server.on('error', () => client.destroy());
    client.pipe(server).pipe(client);
  }).listen(0, '127.0.0.1');
  afterTest(() => relay.close());
  await once(relay, 'listening');
  return { port: (relay.address() as AddressInfo).port, bytes };
}

export type Flags = Record<string, string | boolean | undefined>;

function asFlags(flags: Flags): string[] {
  return Object.entries(flags).flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name}=${value}`],
  );
}

/** Runs the interop client, and gives its attempts' spans. Rejects with its output if it fails. */
export async function runClient(testCase: string, servers: { port: number }[], flags: Flags = {}) {
  const server_port = servers.map(({ port }) => port).join();
  const all = { server_host: '127.0.0.1', server_port, test_case: testCase, ...flags };
  const output = await runNode([join(__dirname, 'client.js'), ...asFlags(all)]);
  return output
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}
