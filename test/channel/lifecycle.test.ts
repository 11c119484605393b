import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { InterceptingCall, status } from '@grpc/grpc-js';
import { ConfigError } from '../../src';
import { configOf, connect, createClient } from '../support/client';
import { answers, inOrderFleet, runNextWait, startProxy } from '../support/driving';
import { Echo, failure, metadataOf, unary } from '../support/echo';
import { healthService } from '../support/health';
import { hang, startServers, unavailable } from '../support/servers';
import { until } from '../support/until';

/** Runs `body` in a new process that has a `client`, and returns what it prints before it exits. */
async function inProcess(config, body, credentials = 'createInsecure') {
  const script = `
    const grpc = require(${JSON.stringify(require.resolve('@grpc/grpc-js'))});
    const { ribbon } = require(${JSON.stringify(require.resolve('../../src'))});
    const { Echo, unary } = require(${JSON.stringify(require.resolve('../support/echo'))});
    const client = new Echo('ribbon:///echo', grpc.credentials.${credentials}(), ribbon(${JSON.stringify(config)}));
    (async () => { ${body} })();`;
  return (
    await promisify(execFile)(process.execPath, ['-e', script], { timeout: 15_000 })
  ).stdout.trim();
}

describe('a call that an interceptor holds back', () => {
  it('is not kept by the channel', async () => {
    const { channel } = await inOrderFleet(1);
    const call = new WeakRef(
      channel.createCall(Echo.service.Read.path, Infinity, null, null, null),
    );
    await until(() => (globalThis.gc!(), call.deref() === undefined));
  });

  it('ends UNAVAILABLE if it starts after close()', async () => {
    const { client, arrivals } = await inOrderFleet(1);
    const closeFirst = (options, nextCall) =>
      new InterceptingCall(nextCall(options), {
        start: (metadata, listener, next) => (client.close(), next(metadata, listener)),
      });
    const { message } = await failure(unary(client, 'Write', {}, { interceptors: [closeFirst] }));
    assert.match(message, /UNAVAILABLE: The channel was closed/);
    assert.equal(arrivals.length, 0);
  });
});

describe('close()', () => {
  it('lets started attempts finish, begins none, ends waiting calls, and frees the rest', async () => {
    const { servers, behave, arrivals } = await startServers(1);
    const proxy = await startProxy(servers[0].port);
    const { client, clock } = await connect(configOf({ listOfServers: [proxy.address] }));
    behave((arrival) => arrival.id === 'backing off' && unavailable(arrival));
    const [answered, failing, waiting] = ['answered', 'failing', 'backing off'].map((id) =>
      unary(client, 'Read', { id }),
    );
    await until(() => clock.waits[0] < 100);
    client.close();
    assert.match((await failure(waiting)).message, /UNAVAILABLE: The channel was closed/);
    arrivals[0].echo();
    arrivals[1].fail(status.UNAVAILABLE, 'late');
    assert.equal((await failure(failing)).details, 'late');
    await answered;
    assert.throws(() => client.Read({}, () => {}), /shut down/);
    await until(() => proxy.open === 0);
    assert.deepEqual([arrivals.length, clock.timers], [3, 0]);
  });

  it('ends a call that waits for a connection', async () => {
    const mute = await startProxy();
    const { client, clock } = createClient(configOf({ listOfServers: [mute.address] }));
    const failed = failure(unary(client, 'Read', {}, metadataOf({}, { waitForReady: true })));
    await until(() => mute.accepted);
    client.close();
    assert.equal((await failed).code, status.UNAVAILABLE);
    assert.equal(clock.timers, 0);
  });

  it('never dials when it comes at once', async () => {
    const mute = await startProxy();
    const { client, clock } = createClient(configOf({ listOfServers: [mute.address] }));
    client.close();
    await inOrderFleet(1);
    assert.deepEqual([mute.accepted, clock.timers], [0, 0]);
  });
});

describe('the process', () => {
  it('exits with an idle channel open, health watch and all, but not before a slow call ends', async () => {
    const { addresses, behave } = await startServers(2, healthService());
    behave((arrival) => setTimeout(arrival.echo, 50));
    const config = configOf(
      { listOfServers: addresses },
      { readTimeout: 0 },
      { healthCheckConfig: { serviceName: '' } },
    );
    const body = `for (const id of 'abc') process.stdout.write((await unary(client, 'Read', { id })).id);`;
    assert.equal(await inProcess(config, body), 'abc');
  });

  it('exits while mute and refusing instances are being dialled', async () => {
    const mute = await Promise.all([startProxy(), startProxy()]);
    const listOfServers = [...mute.map(({ address }) => address), '127.0.0.1:1'];
    const body = `console.log(await unary(client, 'Read').catch((error) => error.code));`;
    assert.equal(
      await inProcess(configOf({ listOfServers, connectTimeout: 200 }), body, 'createSsl'),
      '14',
    );
  });

  it('stays alive for a call that waits to retry', async () => {
    const { addresses, behave } = await startServers(1);
    behave((arrival) =>
      arrival.server.arrivals.length === 1 ? unavailable(arrival) : arrival.echo(),
    );
    const config = configOf({ listOfServers: addresses }, { retryBackoff: { initial: 200 } });
    assert.equal(
      await inProcess(config, `console.log((await unary(client, 'Read')).server);`),
      'A',
    );
  });

  it('is unchanged by importing the package', async () => {
    const script = `require(${JSON.stringify(require.resolve('../../src'))});
      console.log(require(${JSON.stringify(require.resolve('@grpc/grpc-js'))}).experimental.isLoadBalancerNameRegistered('ribbon'));`;
    assert.match((await promisify(execFile)(process.execPath, ['-e', script])).stdout, /false/);
  });
});

describe('updateConfig', () => {
  it('changes the rule, and keeps connections and statistics', async () => {
    const { client, channel, addresses, states, events } = await inOrderFleet(2);
    await answers(client, 3);
    channel.updateConfig(configOf({ rule: 'RoundRobinRule', listOfServers: addresses }));
    assert.deepEqual(states(), ['ready', 'ready']);
    assert.equal(await answers(client, 4), 'ABAB');
    const { rule, instances } = channel.snapshot();
    assert.deepEqual([rule, instances.map(({ calls }) => calls)], ['RoundRobinRule', [5, 2]]);
    assert.deepEqual(
      events.map((event) => event.type === 'instances' && event.rule),
      ['First', 'RoundRobinRule'],
    );
  });

  it('lets a call in flight finish under its old policy', async () => {
    const { client, channel, clock, addresses, servers, route } = await inOrderFleet(2, {
      readTimeout: '30s',
    });
    servers[0].behaviour = hang;
    const old = unary(client, 'Read', { id: 'old' });
    await until(route);
    channel.updateConfig(
      configOf(
        { rule: 'First', listOfServers: addresses },
        { readTimeout: '20s', maxAutoRetriesNextServer: 0 },
      ),
    );
    const fresh = failure(unary(client, 'Read', { id: 'new' }));
    await until(() => route('new'));
    assert.equal(await runNextWait(clock, 30_000), 20_000);
    await fresh;
    clock.advance(10_000);
    await old;
    assert.deepEqual([route('old'), route('new')], ['AB', 'A']);
  });

  it('changes nothing when the config is bad', async () => {
    const { client, channel, addresses } = await inOrderFleet(2);
    const before = channel.snapshot();
    assert.throws(
      () => channel.updateConfig(configOf({ listOfServers: addresses }, { readTimeout: 'soon' })),
      ConfigError,
    );
    assert.throws(() => channel.updateConfig(configOf({ rule: 'RandomRule' })), ConfigError);
    assert.deepEqual(channel.snapshot(), before);
    assert.deepEqual(JSON.parse(JSON.stringify(before)), before);
    assert.equal(await answers(client, 2), 'AA');
  });
});
