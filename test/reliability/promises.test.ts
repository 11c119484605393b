/** Promises that a second mechanism, or an easier case, would otherwise keep in the first one's place. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { constants } from 'node:http2';
import { credentials, experimental, Metadata, status } from '@grpc/grpc-js';
import { configOf, connect, createClient } from '../support/client';
import { inOrder, inOrderFleet, startProxy } from '../support/driving';
import { failure, metadataOf, unary } from '../support/echo';
import { echo, hang, startServers } from '../support/servers';
import { collect } from '../support/streams';
import { until } from '../support/until';
import { createTracing } from '../telemetry/sdk';

const within = (timeout: string) => ({ methodConfig: [{ name: [{}], timeout }] });

/** Call credentials that hold each attempt between its pick and its start. */
function heldCredentials() {
  const held: (() => void)[] = [];
  const generator = (_, done) => void held.push(() => done(null, new Metadata()));
  return { held, options: { credentials: credentials.createFromMetadataGenerator(generator) } };
}

describe('an attempt that has not left the client', () => {
  it('has one connectTimeout for all its waits for a connection', async () => {
    const { servers } = await startServers(1);
    const proxy = await startProxy(servers[0].port);
    const { client, clock, states } = createClient(configOf({ listOfServers: [proxy.address] }));
    const { held, options } = heldCredentials();
    const failed = failure(unary(client, 'Write', {}, options));
    clock.advance(1500);
    await until(() => held.length);
    proxy.upstreamPort = undefined;
    proxy.reset();
    await until(() => states()[0] === 'connecting');
    held[0]();
    await until(() => clock.waits[0] <= 500);
    clock.advance(500);
    assert.match((await failed).details, /within connectTimeout/);
  });

  it('is given up after five picks', async () => {
    const { client, servers, states, arrivals } = await inOrderFleet(6);
    const { held, options } = heldCredentials();
    const failed = failure(unary(client, 'Write', {}, options));
    for (let pick = 0; pick < 5; pick++) {
      await until(() => held.length > pick);
      servers[pick].kill();
      await until(() => states()[pick] !== 'ready');
      held[pick]();
    }
    assert.match((await failed).details, /could not be started in 5 tries/);
    assert.equal(arrivals.length, 0);
  });

  it('does not go to an instance that was delisted since its pick', async () => {
    const { client, channel, addresses, states, behave, route } = await inOrderFleet(2);
    behave((arrival) => arrival.method === 'Write' && arrival.echo());
    // This stream keeps the first connection open.
    collect(client.Watch({ id: 'open' }));
    const { held, options } = heldCredentials();
    const call = unary(client, 'Write', {}, options);
    await until(() => held.length && route());
    channel.updateConfig(configOf({ rule: 'First', listOfServers: [addresses[1]] }));
    await until(() => states().length === 1);
    held[0]();
    await until(() => held.length === 2);
    held[1]();
    assert.equal((await call).server, 'B');
  });

  it('keeps the process alive while it waits for ready', async () => {
    const mute = await startProxy();
    const { client, clock } = createClient(configOf({ listOfServers: [mute.address] }));
    void failure(unary(client, 'Read', {}, metadataOf({}, { waitForReady: true })));
    await until(() => mute.accepted);
    assert.deepEqual(clock.waits, [Infinity]);
  });
});

describe('metadata that HTTP/2 forbids', () => {
  it('fails its call before any connection, pick or permit', async () => {
    const mute = await startProxy();
    const limits = [{ type: 'tokenBucket', rate: 1 }];
    const { client, channel } = createClient(
      configOf({ listOfServers: [mute.address] }, { limits }),
    );
    const bad = metadataOf({ connection: 'keep-alive' });
    assert.equal((await failure(unary(client, 'Read', {}, bad))).code, status.INTERNAL);
    assert.equal(channel.snapshot().limits[0].admitted, 0);
  });
});

describe('an instance', () => {
  it('that was ejected for the calls that died with it gets calls once it is back', async () => {
    const { client, servers, states, channel } = await inOrderFleet(3);
    servers[0].behaviour = hang;
    const lost = [1, 2, 3].map(() => failure(unary(client, 'Write')));
    await until(() => servers[0].arrivals.length === 3);
    servers[0].kill();
    await Promise.all(lost);
    assert.equal(channel.snapshot().instances[0].ejections, 1);
    servers[0].behaviour = echo;
    await servers[0].start();
    await until(() => states()[0] === 'ready');
    assert.equal((await unary(client, 'Write')).server, 'A');
  });

  it('is not blamed for a deadline that was mostly spent elsewhere', async () => {
    const { client, clock, channel, behave, arrivals } = await inOrderFleet(2, {}, within('20s'));
    behave(hang);
    const failed = failure(unary(client, 'Read'));
    await until(() => arrivals.length === 1);
    clock.advance(11_000);
    arrivals[0].fail(status.UNAVAILABLE);
    await until(() => arrivals.length === 2);
    clock.advance(9000);
    assert.equal((await failed).code, status.DEADLINE_EXCEEDED);
    assert.equal(channel.snapshot().instances[1].failures, 0);
  });

  it('is not blamed for the deadline of a stream that it was answering', async () => {
    const { client, clock, channel, behave } = await inOrderFleet(1, {}, within('20s'));
    behave(({ call }) => call.write({}));
    const { stream, ended } = collect(client.Watch({}));
    await once(stream, 'data');
    clock.advance(20_000);
    assert.equal((await ended).code, status.DEADLINE_EXCEEDED);
    assert.equal(channel.snapshot().instances[0].failures, 0);
  });
});

describe('a connection', () => {
  it('is not taken for lost when its server resets one stream', async () => {
    const { client, behave, route } = await inOrderFleet(2);
    behave(({ call }) => call.call.stream.destroy(new Error('A fault in the server')));
    const { code, details } = await failure(unary(client, 'Read'));
    assert.equal(code, status.INTERNAL);
    assert.match(details, new RegExp(`RST_STREAM with code ${constants.NGHTTP2_INTERNAL_ERROR}`));
    assert.equal(route(), 'A');
  });

  it('is kept when attempts time out together, if anything came while they waited', async () => {
    const { servers, behave, arrivals } = await startServers(1);
    const proxy = await startProxy(servers[0].port);
    behave((arrival) => arrival.method === 'Read' && arrival.echo());
    const { client, clock } = await connect(configOf({ listOfServers: [proxy.address] }));
    const failed = [1, 2, 3, 4].map(() => failure(unary(client, 'Write')));
    await until(() => arrivals.length === 4);
    await unary(client, 'Read');
    clock.advance(5000);
    await Promise.all(failed);
    for (let trip = 0; trip < 5; trip++) await unary(client, 'Read');
    assert.equal(proxy.accepted, 1);
  });
});

describe("a failed refresh of grpc-js's own kind of resolver", () => {
  it('keeps the last list, and warns', async () => {
    const { servers } = await startServers(1);
    let tell;
    class Scripted {
      static getDefaultAuthority = () => 'echo';
      constructor(_target, listener) {
        tell = (answer) => listener(answer, {}, null, '');
      }
      updateResolution() {}
      destroy() {}
    }
    experimental.registerResolver('scripted', Scripted);
    const { client, states, warnings } = createClient(undefined, { target: 'scripted:echo' });
    await until(() => tell);
    tell({ ok: true, value: [{ addresses: [{ host: '127.0.0.1', port: servers[0].port }] }] });
    await until(() => states()[0] === 'ready');
    tell(experimental.statusOrFromError({ code: status.UNAVAILABLE, details: 'No such name' }));
    assert.equal((await unary(client, 'Write')).server, 'A');
    assert.deepEqual(warnings(), ['No such name']);
  });
});

describe('after close()', () => {
  it('no hedge begins', async () => {
    const { provider, attempts } = createTracing();
    const { addresses, behave, arrivals } = await startServers(2);
    behave(hang);
    const config = configOf({ rule: 'First', listOfServers: addresses }, { hedge: { delay: 50 } });
    const { client, clock } = await connect(config, { ...inOrder, tracerProvider: provider });
    const call = unary(client, 'Read');
    await until(() => arrivals.length);
    client.close();
    clock.advance(1000);
    arrivals[0].echo();
    await call;
    assert.equal(attempts().length, 1);
  });

  it('what the last call still needed is freed when it ends', async () => {
    const { addresses, behave, arrivals } = await startServers(1);
    behave(hang);
    const limits = [{ type: 'system', maxEventLoopDelay: '60s' }];
    const config = configOf({ listOfServers: addresses }, { limits });
    const { client, clock } = await connect(config);
    const call = unary(client, 'Read');
    await until(() => arrivals.length);
    client.close();
    arrivals[0].echo();
    await call;
    assert.equal(clock.timers, 0);
  });
});
