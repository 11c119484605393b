import assert from 'node:assert/strict';
import { Channel, credentials, Metadata, status } from '@grpc/grpc-js';
import { wrapChannel } from '../../src';
import { afterTest } from '../support/cleanup';
import { configOf, connect, insecure } from '../support/client';
import { inOrder, startProxy } from '../support/driving';
import { Echo, failure, unary } from '../support/echo';
import { startServers, unavailable } from '../support/servers';
import { createTracing } from '../telemetry/sdk';

describe('a unary call whose reply has come without its status', () => {
  async function setUp(method = 'Read', channelOptions = {}) {
    const { servers, route } = await startServers(2);
    const proxy = await startProxy(servers[0].port);
    const listOfServers = [proxy.address, servers[1].address];
    const made = await connect(configOf({ rule: 'First', listOfServers }), {
      ...inOrder,
      channelOptions,
    });
    // The reply to a later call on the same connection shows that this one has arrived.
    const written = new Promise<void>((resolve) => {
      servers[0].behaviour = ({ id, call, echo }) =>
        id === 'later' ? echo() : call.call.sendMessage({ server: 'A' }, resolve);
    });
    const call = unary(made.client, method, { id: 'cut' });
    await written;
    await unary(made.client, 'Read', { id: 'later' });
    return { ...made, call, proxy, first: servers[0].arrivals[0], route: () => route('cut') };
  }

  it('is retried when its connection is lost', async () => {
    const { call, proxy } = await setUp();
    proxy.reset();
    assert.equal((await call).server, 'B');
  });

  it('is retried when a keepalive finds its connection dead', async () => {
    const keepalive = { 'grpc.keepalive_time_ms': 500, 'grpc.keepalive_timeout_ms': 1000 };
    const { call, proxy } = await setUp('Read', keepalive);
    proxy.silence();
    assert.equal((await call).server, 'B');
  });

  it('is retried after a read timeout', async () => {
    const { call, clock } = await setUp();
    clock.advance(5000);
    assert.equal((await call).server, 'B');
  });

  it("is not retried after the server's own error", async () => {
    const { call, first, route } = await setUp();
    first.fail(status.UNAVAILABLE, 'changed my mind');
    assert.equal((await failure(call)).details, 'changed my mind');
    assert.equal(route(), 'A');
  });

  it('is not retried if it is a write', async () => {
    const { call, proxy, route } = await setUp('Write');
    proxy.reset();
    assert.equal((await failure(call)).code, status.UNAVAILABLE);
    assert.equal(route(), 'A');
  });
});

describe('a method that is declared unary, and answered with several messages', () => {
  async function setUp() {
    const { addresses, behave, route } = await startServers(2);
    const { client } = await connect(configOf({ listOfServers: addresses }));
    behave(({ call: { call } }) =>
      call.sendMessage({ id: '1' }, () =>
        call.sendMessage({ id: '2' }, () => call.sendStatus({ code: status.OK, details: '' })),
      ),
    );
    return { client, route };
  }

  it('gives them all to a caller that reads a stream', async () => {
    const { client } = await setUp();
    const { path, requestSerialize, responseDeserialize } = Echo.service.Read;
    const stream = client.makeServerStreamRequest(path, requestSerialize, responseDeserialize, {});
    assert.deepEqual(await stream.map(({ id }) => id).toArray(), ['1', '2']);
  });

  it('fails a unary caller at once, with no retry', async () => {
    const { client, route } = await setUp();
    assert.match((await failure(unary(client, 'Read'))).details, /Too many responses/);
    assert.equal(route().length, 1);
  });
});

describe('a call over another balancer', () => {
  async function setUp() {
    const fleet = await startServers(1);
    const inner = new Channel(`ipv4:${fleet.addresses[0]}`, insecure, {});
    const channelOverride = wrapChannel(inner, {}, { services: [Echo.service] });
    afterTest(() => channelOverride.close());
    return { ...fleet, client: new Echo('unused', insecure, { channelOverride }) };
  }

  it('ends UNAVAILABLE when its server is shut down by force', async () => {
    const { client, behave } = await setUp();
    behave(({ server }) => server.kill());
    assert.equal((await failure(unary(client, 'Write'))).code, status.UNAVAILABLE);
  });

  for (const afterHeaders of [false, true]) {
    it(`keeps a server's own CANCELLED ${afterHeaders ? 'after' : 'in'} its headers`, async () => {
      const { client, behave, route } = await setUp();
      behave(({ call, fail }) => {
        if (afterHeaders) call.sendMetadata(new Metadata());
        fail(status.CANCELLED);
      });
      assert.equal((await failure(unary(client, 'Read'))).code, status.CANCELLED);
      assert.equal(route(), 'A');
    });
  }
});

describe('a retry whose credentials fail', () => {
  it("leaves the plugin's text out of the span", async () => {
    const { provider, calls } = createTracing();
    const { addresses, behave, route } = await startServers(2);
    const { client } = await connect(configOf({ listOfServers: addresses }), {
      tracerProvider: provider,
    });
    behave(unavailable);
    const expiring = credentials.createFromMetadataGenerator((_, done) => {
      const error = Object.assign(new Error('token s3cret'), { code: status.UNAVAILABLE });
      if (route()) done(error);
      else done(null, new Metadata());
    });
    await failure(unary(client, 'Read', {}, { credentials: expiring }));
    assert.deepEqual(
      calls()[0].events.map(({ attributes }) => attributes),
      [{ 'ribbon.reason': 'the retry could not be sent' }],
    );
  });
});
