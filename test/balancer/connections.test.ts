import assert from 'node:assert/strict';
import { credentials, experimental, status } from '@grpc/grpc-js';
import { configOf, connect, createClient } from '../support/client';
import { answers, inOrder, inOrderFleet, startProxy, tally } from '../support/driving';
import { failure, metadataOf, unary } from '../support/echo';
import { hang, startServers } from '../support/servers';
import { until } from '../support/until';

describe('connections', () => {
  it('connects when the channel is made', async () => {
    const { addresses } = await startServers(2);
    const { states } = createClient(configOf({ listOfServers: addresses }));
    await until(() => states().join() === 'ready,ready');
  });

  it('spreads a cold burst', async () => {
    const { addresses, route } = await startServers(3);
    const { client } = createClient(configOf({ listOfServers: addresses }));
    await Promise.all(Array.from({ length: 30 }, () => unary(client, 'Read')));
    assert.deepEqual(tally(route()), { A: 10, B: 10, C: 10 });
  });

  it('holds a cold burst only briefly for an instance that is slow to connect', async () => {
    const { addresses } = await startServers(1);
    const mute = await startProxy();
    const { client, clock, states } = createClient(
      configOf({ listOfServers: [mute.address, ...addresses] }),
    );
    const call = unary(client, 'Write');
    await until(() => states()[1] === 'ready');
    clock.advance(100);
    assert.equal((await call).server, 'A');
  });

  for (const [name, channelCredentials] of [
    ['HTTP/2', credentials.createInsecure()],
    ['TLS', credentials.createSsl()],
  ] as const) {
    it(`closes a dial that is mute in the ${name} handshake, and dials again`, async () => {
      const mute = await startProxy();
      const config = configOf({ listOfServers: [mute.address], connectTimeout: '1s' });
      const { channel, clock, client } = createClient(config, { credentials: channelCredentials });
      await until(() => mute.accepted);
      clock.advance(1000);
      await until(() => mute.open === 0);
      assert.equal(channel.snapshot().instances[0].connectTimeouts, 1);
      assert.match(
        (await failure(unary(client, 'Read'))).details,
        /is down \(no answer within connectTimeout/,
      );
      await until(() => (clock.advance(100), mute.accepted === 2));
      client.close();
      await until(() => mute.open === 0);
    });
  }

  it('does not time a dial out over a stall of its own process', async () => {
    const mute = await startProxy();
    const { clock, states } = createClient(configOf({ listOfServers: [mute.address] }));
    await until(() => mute.accepted);
    clock.stall(60_000);
    clock.advance(1499);
    assert.deepEqual(states(), ['connecting']);
    clock.advance(1);
    assert.deepEqual(states(), ['down']);
  });

  it('counts a dual-stack host behind a stock resolver once', async () => {
    const { servers } = await startServers(1);
    const [{ port, address }] = servers;
    class DualStack {
      constructor(
        _target,
        private readonly listener,
      ) {}
      static getDefaultAuthority = () => 'localhost';
      updateResolution() {
        const value = ['::1', '127.0.0.1'].map((host) => ({ addresses: [{ host, port }] }));
        process.nextTick(this.listener, { ok: true, value }, {}, null, '');
      }
      destroy() {}
    }
    experimental.registerResolver('dual-stack', DualStack);
    const { channel } = await connect({}, { target: 'dual-stack:///echo' });
    assert.deepEqual(
      channel.snapshot().instances.map((one) => one.address),
      [address],
    );
  });

  it('does not carry a header that broke one connection on to the next', async () => {
    const { client, channel } = await inOrderFleet(2);
    const metadata = metadataOf({ 'x-note': 'x'.repeat(200_000) });
    const { code, details } = await failure(unary(client, 'Read', {}, metadata));
    assert.equal(code, status.INTERNAL);
    assert.match(details, /"x-note" is too large/);
    const counts = channel.snapshot().instances.map(({ calls, failures }) => [calls, failures]);
    assert.deepEqual(counts, [
      [1, 0],
      [0, 0],
    ]);
  });

  it('fails at once, naming the instances, when all refuse', async () => {
    const { servers, addresses } = await startServers(2);
    for (const server of servers) server.kill();
    const { client } = createClient(configOf({ listOfServers: addresses }));
    const { code, details } = await failure(unary(client, 'Write'));
    assert.equal(code, status.UNAVAILABLE);
    for (const address of addresses)
      assert.ok(details.includes(`${address} is down (connect ECONNREFUSED`), details);
  });

  it('lets RetryRule wait for an instance, for maxRetryMillis', async () => {
    const { servers, addresses } = await startServers(1);
    servers[0].kill();
    const rule = { name: 'RetryRule', maxRetryMillis: 300 };
    const { client, clock } = await connect(configOf({ rule, listOfServers: addresses }));
    const failed = failure(unary(client, 'Write'));
    await until(() => clock.timers > 1);
    await until(() => (clock.advance(10), clock.now() > 400));
    assert.match((await failed).details, /No instance is available/);
    const call = unary(client, 'Write');
    await servers[0].start();
    assert.equal((await call).server, 'A');
  });

  it('uses a restarted instance again, with a back-off that stays under three seconds', async () => {
    const { client, servers, states, channel } = await inOrderFleet(2);
    servers[0].kill();
    await until(() => states()[0] === 'down');
    assert.equal(await answers(client, 2, 'Write'), 'BB');
    await servers[0].start();
    await until(() => states()[0] === 'ready');
    assert.equal(await answers(client, 2, 'Write'), 'AA');
    const options = (channel as any).inner.internalChannel.getOptions();
    assert.ok(options['grpc.max_reconnect_backoff_ms'] * 1.2 < 3000);
  });

  it('replaces a connection on which attempts keep timing out in silence', async () => {
    const { servers } = await startServers(1);
    const proxy = await startProxy(servers[0].port);
    const policy = { maxAutoRetriesNextServer: 0 };
    const { client, clock, channel } = await connect(
      configOf({ listOfServers: [proxy.address] }, policy),
    );
    proxy.silence();
    for (let made = 1; made <= 3; made++) {
      assert.equal(proxy.accepted, 1);
      const failed = failure(unary(client, 'Read'));
      await until(() => channel.snapshot().instances[0].calls === made);
      clock.advance(5000);
      await failed;
    }
    await until(() => proxy.accepted === 2 && proxy.open === 1);
    assert.equal(await answers(client, 1), 'A');
  });

  it('keeps a connection on which other calls are answered', async () => {
    const { servers, behave, arrivals } = await startServers(1);
    const proxy = await startProxy(servers[0].port);
    behave((arrival) => arrival.method === 'Read' && arrival.echo());
    const { client, clock } = await connect(configOf({ listOfServers: [proxy.address] }));
    for (let made = 1; made <= 5; made++) {
      const failed = failure(unary(client, 'Write'));
      await until(() => arrivals.length === made * 2 - 1);
      await unary(client, 'Read');
      clock.advance(5000);
      await failed;
    }
    await unary(client, 'Read');
    assert.equal(proxy.accepted, 1);
  });

  it('fails a call with metadata that HTTP/2 forbids, and keeps its connection', async () => {
    const { servers } = await startServers(1);
    const proxy = await startProxy(servers[0].port);
    const { client, channel } = await connect(configOf({ listOfServers: [proxy.address] }));
    const twice = metadataOf({ authorization: 'a' });
    twice.add('authorization', 'b');
    const bad = [metadataOf({ connection: 'keep-alive' }), metadataOf({ 'a:b': 'c' }), twice];
    for (const metadata of bad) {
      const plugin = credentials.createFromMetadataGenerator((_, done) => done(null, metadata));
      assert.equal((await failure(unary(client, 'Read', {}, metadata))).code, status.INTERNAL);
      assert.equal(
        (await failure(unary(client, 'Read', {}, { credentials: plugin }))).code,
        status.INTERNAL,
      );
    }
    await unary(client, 'Read');
    const [{ calls, activeCalls }] = channel.snapshot().instances;
    assert.deepEqual([proxy.accepted, calls, activeCalls], [1, 1, 0]);
  });

  it('applies a new list as a diff, and lets a removed instance finish its calls', async () => {
    const { servers, behave, arrivals } = await startServers(3);
    const [a, b, c] = await Promise.all(servers.map(({ port }) => startProxy(port)));
    const listOf = (...proxies) =>
      configOf({ rule: 'First', listOfServers: proxies.map(({ address }) => address) });
    const { client, channel, states, events } = await connect(listOf(a, b), inOrder);
    behave(hang);
    const call = unary(client, 'Write');
    await until(() => arrivals.length);
    channel.updateConfig(listOf(b, c));
    await until(() => c.accepted && states().join() === 'ready,ready');
    assert.deepEqual([a.open, b.accepted], [1, 1]);
    arrivals[0].echo();
    assert.equal((await call).server, 'A');
    await until(() => a.open === 0);
    assert.deepEqual(events.at(-1), {
      type: 'instances',
      rule: 'First',
      instances: [b, c].map(({ address }) => ({ address, weight: 1 })),
    });
  });

  it('keeps connected instances after an empty answer, until they drop', async () => {
    const { servers, addresses } = await startServers(2);
    let list = addresses;
    const { client, clock, warnings, states } = await connect({}, { discover: () => list });
    list = [];
    await until(() => (clock.advance(1000), warnings().length));
    assert.match(warnings().join(), /empty/);
    assert.deepEqual(tally(await answers(client, 4)), { A: 2, B: 2 });
    servers[0].kill();
    await until(() => states().length === 1);
    servers[1].kill();
    await until(() => states().length === 0);
    assert.match(
      (await failure(unary(client, 'Read'))).details,
      /list of ribbon:\/\/\/echo is empty/,
    );
  });

  it('wakes after the channel has been idle', async () => {
    const { addresses } = await startServers(2);
    const channelOptions = { 'grpc.client_idle_timeout_ms': 1000 };
    const { client, states, clock } = await connect(configOf({ listOfServers: addresses }), {
      channelOptions,
    });
    await until(() => states().length === 0);
    assert.equal(clock.timers, 0);
    assert.deepEqual(tally(await answers(client, 2)), { A: 1, B: 1 });
  });
});
