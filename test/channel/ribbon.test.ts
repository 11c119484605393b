import assert from 'node:assert/strict';
import * as grpc from '@grpc/grpc-js';
import { ConfigError, ribbon, ribbonChannel } from '../../src';
import { afterTest } from '../support/cleanup';
import { configOf, connect, createClient, insecure } from '../support/client';
import { answers, inOrder, inOrderFleet, startProxy, tally } from '../support/driving';
import { Echo, failure, metadataOf, unary } from '../support/echo';
import { startServers, unavailable } from '../support/servers';
import { collect, upload } from '../support/streams';
import { until } from '../support/until';

describe('ribbon()', () => {
  it('makes calls of all four shapes', async () => {
    const { client } = await inOrderFleet(1);
    assert.equal((await unary(client, 'Write', { id: 'x' })).id, 'x');
    const append = upload(client, 'Append');
    append.stream.write({ id: 'a' });
    append.stream.end({ id: 'b' });
    assert.equal((await append.reply).id, 'a,b');
    const streams = [collect(client.Drain({ replies: 3 })), collect(client.Chat().end({}))];
    await Promise.all(streams.map(({ ended }) => ended));
    assert.deepEqual(
      streams.map(({ replies }) => replies.length),
      [3, 1],
    );
  });

  it('reads grpc.service_config, and refuses it beside a config', async () => {
    const { addresses } = await startServers(2);
    const option = {
      'grpc.service_config': JSON.stringify(
        configOf({ rule: 'RoundRobinRule', listOfServers: addresses }),
      ),
    };
    const client = new Echo('ribbon:///echo', insecure, { ...ribbon(), ...option });
    afterTest(() => client.close());
    assert.equal(await answers(client, 4), 'ABAB');
    assert.ok(ribbonChannel(client) instanceof grpc.Channel);
    assert.throws(
      () => new Echo('ribbon:///echo', insecure, { ...ribbon({}), ...option }),
      ConfigError,
    );
  });

  it("sorts a stock resolver's addresses when they could be one name's", async () => {
    const [{ server, port, address }] = (await startServers(1)).servers;
    const sorted = [address, `127.0.0.2:${port}`];
    // Some systems have only one loopback address. The order must hold there too.
    await new Promise((bound) =>
      server.bindAsync(sorted[1], grpc.ServerCredentials.createInsecure(), bound),
    );
    const { channel, states } = createClient(undefined, {
      target: `ipv4:${sorted.toReversed().join()}`,
    });
    await until(() => states().length === 2);
    assert.deepEqual(
      channel.snapshot().instances.map(({ address }) => address),
      sorted,
    );
  });

  it('balances behind ipv4: and dns: targets', async () => {
    const { addresses, servers } = await startServers(2);
    const both = createClient(undefined, { target: `ipv4:${addresses.join()}` });
    assert.deepEqual(tally(await answers(both.client, 4)), { A: 2, B: 2 });
    const named = createClient(undefined, { target: `dns:localhost:${servers[0].port}` });
    assert.equal(await answers(named.client, 2), 'AA');
  });

  it('refuses a target and a server source that do not fit', () => {
    const list = configOf({ listOfServers: ['127.0.0.1:1'] });
    assert.throws(() => createClient({}), /has no servers/);
    assert.throws(() => createClient(list, { target: '127.0.0.1:1' }), /needs a target such as/);
    assert.throws(() => createClient(list, { discover: () => [] }), /both name the servers/);
  });

  it('ignores a proxy in the environment', async () => {
    const proxy = await startProxy();
    process.env.grpc_proxy = `http://${proxy.address}`;
    afterTest(() => delete process.env.grpc_proxy);
    const { client } = await inOrderFleet(1);
    assert.deepEqual([await answers(client, 1), proxy.accepted], ['A', 0]);
  });

  it("runs the user's interceptors once per call, and credentials once per attempt", async () => {
    const { client, servers, arrivals } = await inOrderFleet(2);
    servers[0].behaviour = unavailable;
    let starts = 0;
    let tokens = 0;
    const interceptor = (options, next) =>
      new grpc.InterceptingCall(next(options), {
        start: (_, listener, go) =>
          setImmediate(() => go(metadataOf({ run: String(++starts) }), listener)),
      });
    const credentials = grpc.credentials.createFromMetadataGenerator((_, done) =>
      done(null, metadataOf({ token: String(++tokens) })),
    );
    await unary(client, 'Read', {}, { interceptors: [interceptor], credentials });
    const seen = arrivals.map(
      ({ call }) => `${call.metadata.get('run')}/${call.metadata.get('token')}`,
    );
    assert.deepEqual(seen, ['1/1', '1/2']);
  });

  it('does not retry, or blame an instance for, credentials that fail', async () => {
    const { client, channel } = await inOrderFleet(2);
    const credentials = grpc.credentials.createFromMetadataGenerator((_, done) =>
      done(new Error('expired')),
    );
    assert.match((await failure(unary(client, 'Read', {}, { credentials }))).details, /expired/);
    const [{ calls, failures, activeCalls }] = channel.snapshot().instances;
    assert.deepEqual([calls, failures, activeCalls], [0, 0, 0]);
  });

  it('never sends a call that is cancelled in the tick in which it was made', async () => {
    const { client, route, activeCalls } = await inOrderFleet(1);
    client.Write({ id: 'cancelled' }, () => {}).cancel();
    await answers(client, 2);
    assert.deepEqual([route('cancelled'), activeCalls()], ['', [0]]);
  });

  it("composes with the user's callInvocationTransformer", async () => {
    const { addresses } = await startServers(1);
    const callInvocationTransformer = (call) => ({
      ...call,
      metadata: metadataOf({ connection: 'x' }),
    });
    const { client } = createClient(configOf({ listOfServers: addresses }), {
      callInvocationTransformer,
    });
    assert.match((await failure(unary(client, 'Read'))).details, /"connection" is not allowed/);
  });

  it('compresses every attempt', async () => {
    const { servers, addresses } = await startServers(2, {
      serverOptions: { 'grpc.max_receive_message_length': 200_000 },
    });
    let bytes = 0;
    const proxy = await startProxy(servers[1].port);
    (proxy as any).server.on('connection', (socket) =>
      socket.on('data', (chunk) => (bytes += chunk.length)),
    );
    servers[0].behaviour = unavailable;
    const channelOptions = {
      'grpc.default_compression_algorithm': grpc.compressionAlgorithms.gzip,
    };
    const config = configOf({ rule: 'First', listOfServers: [addresses[0], proxy.address] });
    const { client } = await connect(config, { ...inOrder, channelOptions });
    assert.equal(
      (await unary(client, 'Read', { payload: Buffer.alloc(100_000) })).payload.length,
      100_000,
    );
    assert.ok(bytes < 5000, `${bytes} bytes`);
  });

  it('applies message size limits', async () => {
    const methodConfig = [
      { name: [{}], maxRequestMessageBytes: 1000, maxResponseMessageBytes: 100 },
    ];
    const { client, route } = await inOrderFleet(1, {}, { methodConfig });
    const send = (size) => failure(unary(client, 'Read', { payload: Buffer.alloc(size) }));
    assert.match((await send(2000)).message, /RESOURCE_EXHAUSTED.*maxRequestMessageBytes/);
    assert.match((await send(500)).message, /RESOURCE_EXHAUSTED.*maxResponseMessageBytes/);
    assert.equal(route(), 'A');
  });

  it("names the answering instance as the call's peer", async () => {
    const { client, servers } = await inOrderFleet(2);
    servers[0].behaviour = unavailable;
    let call;
    await new Promise((resolve) => (call = client.Read({}, resolve)));
    assert.equal(call.getPeer(), servers[1].address);
  });

  it('warns once of a name that matches no method', async () => {
    const methodConfig = [
      { name: [{ service: 'ribbon.test.Echo', method: 'Raed' }], timeout: '1s' },
    ];
    const { client, warnings } = await inOrderFleet(1, {}, { methodConfig });
    await answers(client, 2);
    assert.equal(warnings().length, 1);
    assert.match(warnings()[0], /Raed/);
  });

  it("reports the source's warnings to onEvent under grpc-js's own balancer too", async () => {
    const discover = () => Promise.reject(new Error('registry down'));
    const { warnings } = createClient({ loadBalancingConfig: [{ pick_first: {} }] }, { discover });
    await until(() => warnings().length);
    assert.match(warnings()[0], /registry down/);
  });

  it("hands pick_first to grpc-js's own balancer", async () => {
    const { addresses } = await startServers(2);
    const { client, channel } = createClient(
      { loadBalancingConfig: [{ pick_first: {} }] },
      { target: `ipv4:${addresses.join()}` },
    );
    assert.equal(Object.keys(tally(await answers(client, 4))).length, 1);
    assert.equal(channel.snapshot().rule, null);
    assert.throws(() => channel.updateConfig({}), ConfigError);
  });
});
