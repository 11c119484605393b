import assert from 'node:assert/strict';
import { status } from '@grpc/grpc-js';
import { afterTest } from '../../test/support/cleanup';
import { until } from '../../test/support/until';
import { CASES } from './cases';
import { createIdentity } from './certificates';
import { countBytes, runClient, startNode, startPython } from './fleet';
import type { Flags, Member, Tls } from './fleet';
import { TestService } from './test-service';

/** The calls that each server must receive in a case, and how each ends. */
const EXPECTED: Record<string, string[]> = {
  empty_unary: ['EmptyCall OK'],
  large_unary: ['UnaryCall OK'],
  client_streaming: ['StreamingInputCall OK'],
  server_streaming: ['StreamingOutputCall OK'],
  ping_pong: ['FullDuplexCall OK'],
  empty_stream: ['FullDuplexCall OK'],
  cancel_after_begin: ['EmptyCall OK', 'StreamingInputCall CANCELLED'],
  cancel_after_first_response: ['FullDuplexCall CANCELLED'],
  timeout_on_sleeping_server: ['FullDuplexCall DEADLINE_EXCEEDED'],
  custom_metadata: ['UnaryCall OK', 'FullDuplexCall OK'],
  status_code_and_message: ['UnaryCall UNKNOWN', 'FullDuplexCall UNKNOWN'],
  special_status_message: ['UnaryCall UNKNOWN', 'FullDuplexCall UNKNOWN'],
  unimplemented_method: ['UnimplementedCall UNIMPLEMENTED'],
  unimplemented_service: ['UnimplementedCall UNIMPLEMENTED'],
  client_compressed_unary: ['UnaryCall OK'],
  client_compressed_streaming: ['StreamingInputCall OK'],
  server_compressed_unary: ['UnaryCall OK'],
  server_compressed_streaming: ['StreamingOutputCall OK'],
};

const attemptsOn = (server: Member, attempts: any[]) =>
  attempts.filter((attempt) => attempt['ribbon.instance'] === `127.0.0.1:${server.port}`);

/** Waits until the server itself has reported each expected call, under its attempt's span. */
async function assertReached(server: Member, attempts: any[], testCase: string, logs = true) {
  for (const expected of EXPECTED[testCase]!) {
    const matching = attemptsOn(server, attempts).filter((attempt) =>
      `${attempt['rpc.method']} ${attempt['rpc.status_code']}`.endsWith(`/${expected}`),
    );
    assert.ok(matching.length > 0, `no ${expected} in ${JSON.stringify(attempts)}`);
    const isLogged = (attempt: any) =>
      server.calls.get(attempt.spanId) === `/${attempt['rpc.method']}`;
    if (logs) await until(() => matching.some(isLogged));
  }
}

function secured(mutual: boolean): { tls: Tls; flags: Flags } {
  const ca = createIdentity('ca');
  const client = mutual ? createIdentity('client', ca) : undefined;
  return {
    tls: { ...createIdentity('interop.test', ca), clientCa: client && ca.cert },
    flags: {
      use_tls: true,
      use_test_ca: true,
      ca_file: ca.cert,
      server_host_override: 'interop.test',
      cert_file: client?.cert,
      key_file: client?.key,
    },
  };
}

const MODES: Record<string, () => { tls?: Tls; flags?: Flags }> = {
  'plain text': () => ({}),
  TLS: () => secured(false),
  'mutual TLS': () => secured(true),
};

for (const [mode, setUp] of Object.entries(MODES)) {
  describe(`gRPC's interop cases on a Node and a Python server, in ${mode}`, () => {
    let node: Member, python: Member, flags: Flags | undefined;
    before(async () => {
      const made = setUp();
      flags = made.flags;
      [node, python] = await Promise.all([startNode(made.tls), startPython(made.tls)]);
    });
    after(() => Promise.all([node?.stop(), python?.stop()]));

    for (const testCase of Object.keys(CASES)) {
      it(testCase, async () => {
        const attempts = await runClient(testCase, [node, python], flags);
        await assertReached(python, attempts, testCase);
        // grpc-js answers for an unknown service by itself, so only the span shows that call.
        await assertReached(node, attempts, testCase, testCase !== 'unimplemented_service');
      });
    }

    // A run of zeros compresses to next to nothing, so the other message alone makes up the traffic.
    for (const [testCase, direction, uncompressed] of [
      ['client_compressed_unary', 'sent', 271828],
      ['client_compressed_streaming', 'sent', 45904],
      ['server_compressed_unary', 'received', 314159],
      ['server_compressed_streaming', 'received', 92653],
    ] as const) {
      it(`${testCase} compresses the right message on the wire`, async () => {
        // A grpc-js server never compresses its replies.
        const servers = direction === 'sent' ? [node, python] : [python];
        const relays = await Promise.all(servers.map(({ port }) => countBytes(port)));
        await runClient(testCase, relays, flags);
        for (const { bytes } of relays) {
          const overhead = bytes[direction] - uncompressed;
          assert.ok(overhead > 0 && overhead < 15_000, JSON.stringify(bytes));
        }
      });
    }
  });
}

describe("gRPC's interop cases, retried from a failing server onto a Python server", () => {
  const unavailable = { code: status.UNAVAILABLE, details: 'sick' };
  const refuse = (call: any, callback?: any) =>
    callback ? callback(unavailable) : call.emit('error', unavailable);
  const handlers = Object.fromEntries(Object.keys(TestService.service).map((key) => [key, refuse]));
  let python: Member;
  before(async () => (python = await startPython()));
  after(() => python?.stop());

  // The other three end before a retry is due, or without one.
  const skipped = ['cancel_after_begin', 'timeout_on_sleeping_server', 'unimplemented_service'];
  for (const testCase of Object.keys(CASES).filter((name) => !skipped.includes(name))) {
    it(testCase, async () => {
      const sick = await startNode(undefined, handlers);
      afterTest(sick.stop);
      const attempts = await runClient(testCase, [sick, python]);
      assert.deepEqual(
        attempts.slice(0, 3).map((attempt) => attempt['ribbon.attempt.kind']),
        ['first', 'same_instance', 'next_server'],
      );
      assert.deepEqual(attemptsOn(sick, attempts).slice(0, 2), attempts.slice(0, 2));
      await assertReached(python, attempts, testCase);
    });
  }
});
