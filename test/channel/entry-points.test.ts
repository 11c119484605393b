import assert from 'node:assert/strict';
import * as grpc from '@grpc/grpc-js';
import {
  ConfigError,
  createChannel,
  register,
  ribbon,
  RibbonChannel,
  ribbonChannel,
  wrapChannel,
} from '../../src';
import { afterTest } from '../support/cleanup';
import { configOf, connect, createClient, insecure } from '../support/client';
import { answers, inOrder, inOrderFleet, runNextWait, startProxy, tally } from '../support/driving';
import { Echo, failure, metadataOf, unary } from '../support/echo';
import { ManualClock } from '../support/manual-clock';
import { hang, startServers, unavailable } from '../support/servers';
import { collect, upload } from '../support/streams';
import { until } from '../support/until';

const services = [Echo.service];
const AABB = { maxAutoRetries: 1, retryBackoff: { initial: 0 } };

function clientOn(channel) {
  afterTest(() => channel.close());
  return new Echo('unused', insecure, { channelOverride: channel });
}

function plainChannel(target, config) {
  register();
  return new grpc.Channel(target, insecure, { 'grpc.service_config': JSON.stringify(config) });
}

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

describe('createChannel', () => {
  it('needs the services', () => {
    assert.throws(() => createChannel('127.0.0.1:1', insecure, {}, {} as any), /options.services/);
    assert.throws(
      () => createChannel('127.0.0.1:1', insecure, {}, { services: [{}] }),
      /has no methods/,
    );
  });

  it('treats a method that it was not told of as a non-idempotent stream, with one warning', async () => {
    const { addresses, behave, route } = await startServers(2);
    behave(unavailable);
    const warnings: string[] = [];
    const onEvent = (event) => void (event.type === 'warning' && warnings.push(event.message));
    const options = { services: [{ Write: Echo.service.Write }], onEvent };
    const client = clientOn(
      createChannel('ribbon:///echo', insecure, configOf({ listOfServers: addresses }), options),
    );
    await answers(client, 2);
    assert.deepEqual([route().length, warnings.length], [2, 1]);
  });
});

describe('wrapChannel', () => {
  const policy = (ribbon) => ({ methodConfig: [{ name: [{}], ribbon }] });
  const foreign = (addresses) =>
    plainChannel(`ipv4:${addresses.join()}`, { loadBalancingConfig: [{ round_robin: {} }] });

  it('retries only idempotent calls over another balancer', async () => {
    const { addresses, behave, route } = await startServers(2);
    behave(unavailable);
    const client = clientOn(wrapChannel(foreign(addresses), policy(AABB), { services }));
    await failure(unary(client, 'Read', { id: 'read' }));
    await failure(unary(client, 'Write', { id: 'write' }));
    assert.deepEqual([route('read').length, route('write').length], [4, 1]);
  });

  it('times attempts from when the other balancer has connected', async () => {
    const { addresses, behave, arrivals } = await startServers(1);
    behave(hang);
    const clock = new ManualClock();
    const client = clientOn(
      wrapChannel(foreign(addresses), policy({ readTimeout: '30s' }), { services, clock }),
    );
    const failed = failure(unary(client, 'Write'));
    clock.advance(1000);
    await until(() => arrivals.length);
    assert.ok(Number.isFinite(+arrivals[0].call.getDeadline()));
    clock.advance(29_000);
    assert.equal(await runNextWait(clock), 1000);
    assert.match((await failed).details, /readTimeout/);
  });

  it('refuses what it cannot do', () => {
    const channel = foreign(['127.0.0.1:1']);
    afterTest(() => channel.close());
    assert.throws(() => wrapChannel(channel, configOf({}), { services }), /not ribbon/);
    assert.throws(
      () => wrapChannel(channel, { healthCheckConfig: { serviceName: '' } }, { services }),
      /not ribbon/,
    );
    const methodConfig = [{ name: [{}], hedgingPolicy: { maxAttempts: 2 } }];
    const hedged = plainChannel('127.0.0.1:1', { methodConfig });
    afterTest(() => hedged.close());
    assert.throws(() => wrapChannel(hedged, {}, { services }), /hedgingPolicy/);
  });

  for (const scheme of ['ribbon', 'ipv4']) {
    it(`chooses instances over our own balancer behind ${scheme}:`, async () => {
      const { addresses, behave, route } = await startServers(3);
      const inner =
        scheme === 'ribbon'
          ? plainChannel('ribbon:///echo', {
              loadBalancingConfig: [{ ribbon: { listOfServers: addresses } }],
            })
          : plainChannel(`ipv4:${addresses.join()}`, { loadBalancingConfig: [{ ribbon: {} }] });
      await unary(clientOn(inner), 'Read');
      const channel = wrapChannel(inner, policy(AABB), { services });
      assert.ok(channel instanceof RibbonChannel);
      assert.equal(channel.snapshot().instances.length, 3);
      behave(unavailable);
      await failure(unary(clientOn(channel), 'Read', { id: 'x' }));
      assert.match(route('x'), /^(.)\1(?!\1)(.)\2$/);
    });
  }
});

describe('register()', () => {
  const balanced = (block, rest = {}) => ({ loadBalancingConfig: [{ ribbon: block }], ...rest });

  it('lets rules count calls and eject instances on a plain channel', async () => {
    const { addresses, servers } = await startServers(2);
    const client = clientOn(
      plainChannel(
        'ribbon:///echo',
        balanced({ rule: 'BestAvailableRule', listOfServers: addresses }),
      ),
    );
    servers[0].behaviour = hang;
    for (const _ of [1, 2]) client.Read({}, () => {});
    await until(() => servers[0].arrivals.length === 1 && servers[1].arrivals.length === 1);
    await until(
      async () =>
        (await unary(client, 'Read', {}, { deadline: Date.now() + 500 }).catch(() => ({}))).server,
    );
    assert.equal(await answers(client, 4), 'BBBB');
    servers[0].behaviour = unavailable;
    for (const arrival of servers[0].arrivals) arrival.echo();
    await until(async () => (await answers(client, 1)) === '!');
    assert.deepEqual(tally(await answers(client, 12)), { '!': 2, B: 10 });
  });

  it('hands grpc-js a timeout that it reads right', async () => {
    const { addresses, arrivals } = await startServers(1);
    const methodConfig = [{ name: [{}], timeout: '0.9s' }];
    const client = clientOn(
      plainChannel('ribbon:///echo', balanced({ listOfServers: addresses }, { methodConfig })),
    );
    await until(async () => (await answers(client, 1)) === 'A');
    assert.ok(Number.isFinite(+arrivals[0].call.getDeadline()));
  });

  it('rejects a bad config, and one that needs the interceptors', async () => {
    const listOfServers = ['127.0.0.1:1'];
    assert.throws(
      () => plainChannel('ribbon:///echo', balanced({ listOfServers, rule: 'RoundRobin' })),
      ConfigError,
    );
    assert.throws(
      () => plainChannel('ribbon:///echo', configOf({ listOfServers }, AABB)),
      ConfigError,
    );
    const client = clientOn(plainChannel('ipv4:127.0.0.1:1', balanced({ rule: 'Nope' })));
    assert.match((await failure(unary(client, 'Read'))).details, /Bad service config/);
  });
});
