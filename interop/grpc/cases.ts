/** The cases of gRPC's doc/interop-test-descriptions.md, with the sizes and texts that it gives. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Metadata, status } from '@grpc/grpc-js';
import { ECHO_INITIAL, ECHO_TRAILING, zeros } from './test-service';

export interface Clients {
  test: any;
  /** A TestService client whose channel compresses with gzip. */
  compressing: any;
  unimplemented: any;
}

const REQUEST_SIZES = [27182, 8, 1828, 45904];
const RESPONSE_SIZES = [31415, 9, 2653, 58979];
const LARGE_REQUEST = { responseSize: 314159, payload: zeros(271828) };
const LARGE_REPLY = [zeros(314159).body];
// grpc-js reads write flags from a stream's `encoding` argument.
const NO_COMPRESS = 2;

/** Starts a call of any shape. `ended` gives everything that came back. */
function start(client: any, method: string, ...args: unknown[]) {
  const messages: any[] = [];
  const keep = (_error: unknown, message: unknown) => message && messages.push(message);
  const streams = client[method].responseStream;
  const call = streams ? client[method](...args) : client[method](...args, keep);
  let headers: Metadata | undefined;
  call.on('metadata', (metadata: Metadata) => (headers = metadata));
  call.on('data', (message: unknown) => messages.push(message));
  call.on('error', () => {}); // The status says the same.
  const ended = new Promise<any>((resolve) => call.on('status', resolve)).then(async (end) => {
    if (streams && end.code === status.OK && !call.readableEnded) await once(call, 'end');
    return { code: end.code, details: end.details, trailers: end.metadata, headers, messages };
  });
  return { call, ended };
}

type Started = ReturnType<typeof start>;

function sendAll(started: Started, requests: object[]): Started {
  for (const request of requests) started.call.write(request);
  started.call.end();
  return started;
}

async function endsWith(code: status, { ended }: Started) {
  const end = await ended;
  assert.equal(status[end.code], status[code], `${status[end.code]}: ${end.details}`);
  return end;
}

async function repliesWith(bodies: Buffer[], started: Started) {
  const end = await endsWith(status.OK, started);
  assert.deepEqual(
    end.messages.map((message) => message.payload.body),
    bodies,
  );
  return end;
}

async function addsUpTo(total: number, started: Started) {
  const { messages } = await endsWith(status.OK, started);
  assert.deepEqual(messages, [{ aggregatedPayloadSize: total }]);
}

const bodiesOf = (sizes: number[]) => sizes.map((size) => zeros(size).body);

const ping = (turn: number) => ({
  responseParameters: [{ size: RESPONSE_SIZES[turn] }],
  payload: zeros(REQUEST_SIZES[turn]!),
});

async function echoesStatus(test: any, message: string) {
  const request = { responseStatus: { code: status.UNKNOWN, message } };
  const unary = await endsWith(status.UNKNOWN, start(test, 'unaryCall', request));
  const duplex = await endsWith(status.UNKNOWN, sendAll(start(test, 'fullDuplexCall'), [request]));
  assert.deepEqual([unary.details, duplex.details], [message, message]);
}

export const CASES: Record<string, (clients: Clients) => Promise<unknown>> = {
  async empty_unary({ test }) {
    assert.deepEqual((await endsWith(status.OK, start(test, 'emptyCall', {}))).messages, [{}]);
  },

  large_unary: ({ test }) => repliesWith(LARGE_REPLY, start(test, 'unaryCall', LARGE_REQUEST)),

  client_streaming({ test }) {
    const requests = REQUEST_SIZES.map((size) => ({ payload: zeros(size) }));
    return addsUpTo(74922, sendAll(start(test, 'streamingInputCall'), requests));
  },

  server_streaming({ test }) {
    const request = { responseParameters: RESPONSE_SIZES.map((size) => ({ size })) };
    return repliesWith(bodiesOf(RESPONSE_SIZES), start(test, 'streamingOutputCall', request));
  },

  async ping_pong({ test }) {
    const started = start(test, 'fullDuplexCall');
    for (const turn of RESPONSE_SIZES.keys()) {
      started.call.write(ping(turn));
      await once(started.call, 'data');
    }
    await repliesWith(bodiesOf(RESPONSE_SIZES), sendAll(started, []));
  },

  empty_stream: ({ test }) => repliesWith([], sendAll(start(test, 'fullDuplexCall'), [])),

  async cancel_after_begin({ test }) {
    // A call that is cancelled at once never leaves the client, so a second one is cancelled after
    // a round trip on its connection.
    for (const waits of [false, true]) {
      const started = start(test, 'streamingInputCall');
      if (waits) await endsWith(status.OK, start(test, 'emptyCall', {}));
      started.call.cancel();
      await endsWith(status.CANCELLED, started);
    }
  },

  async cancel_after_first_response({ test }) {
    const started = start(test, 'fullDuplexCall');
    started.call.write(ping(0));
    await once(started.call, 'data');
    started.call.cancel();
    await endsWith(status.CANCELLED, started);
  },

  async timeout_on_sleeping_server({ test }) {
    // The standard millisecond may pass before the server hears of the call; the longer time does not.
    for (const timeout of [1, 900]) {
      const started = start(test, 'fullDuplexCall', { deadline: Date.now() + timeout });
      started.call.write({ payload: zeros(27182) });
      await endsWith(status.DEADLINE_EXCEEDED, started);
    }
  },

  async custom_metadata({ test }) {
    const [initial, trailing] = ['test_initial_metadata_value', Buffer.from('ababab', 'hex')];
    const metadata = new Metadata();
    metadata.set(ECHO_INITIAL, initial);
    metadata.set(ECHO_TRAILING, trailing);
    const request = { responseParameters: [{ size: 314159 }], payload: LARGE_REQUEST.payload };
    for (const { headers, trailers } of [
      await repliesWith(LARGE_REPLY, start(test, 'unaryCall', LARGE_REQUEST, metadata)),
      await repliesWith(LARGE_REPLY, sendAll(start(test, 'fullDuplexCall', metadata), [request])),
    ]) {
      assert.deepEqual(headers?.get(ECHO_INITIAL), [initial]);
      assert.deepEqual(trailers.get(ECHO_TRAILING), [trailing]);
    }
  },

  status_code_and_message: ({ test }) => echoesStatus(test, 'test status message'),

  special_status_message: ({ test }) =>
    echoesStatus(test, '\t\ntest with whitespace\r\nand Unicode BMP ☺ and non-BMP 😈\t\n'),

  unimplemented_method: ({ test }) =>
    endsWith(status.UNIMPLEMENTED, start(test, 'unimplementedCall', {})),

  unimplemented_service: ({ unimplemented }) =>
    endsWith(status.UNIMPLEMENTED, start(unimplemented, 'unimplementedCall', {})),

  // Neither grpc-js nor Python gRPC tells a program whether a message came compressed. So these
  // cases leave out the opening probe, and the test counts the bytes on the wire instead.

  async client_compressed_unary({ test, compressing }) {
    for (const value of [true, false]) {
      const request = { ...LARGE_REQUEST, expectCompressed: { value } };
      await repliesWith(LARGE_REPLY, start(value ? compressing : test, 'unaryCall', request));
    }
  },

  client_compressed_streaming({ compressing }) {
    const started = start(compressing, 'streamingInputCall');
    started.call.write({ expectCompressed: { value: true }, payload: zeros(27182) });
    started.call.write({ expectCompressed: { value: false }, payload: zeros(45904) }, NO_COMPRESS);
    return addsUpTo(73086, sendAll(started, []));
  },

  async server_compressed_unary({ test }) {
    for (const value of [true, false]) {
      const request = { ...LARGE_REQUEST, responseCompressed: { value } };
      await repliesWith(LARGE_REPLY, start(test, 'unaryCall', request));
    }
  },

  server_compressed_streaming({ test }) {
    const responseParameters = [
      { size: 31415, compressed: { value: true } },
      { size: 92653, compressed: { value: false } },
    ];
    const started = start(test, 'streamingOutputCall', { responseParameters });
    return repliesWith(bodiesOf([31415, 92653]), started);
  },
};
