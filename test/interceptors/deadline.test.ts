import assert from 'node:assert/strict';
import { credentials, Metadata, propagate, status } from '@grpc/grpc-js';
import { configOf, connect, createClient } from '../support/client';
import { inOrderFleet, startProxy } from '../support/driving';
import { failure, metadataOf, unary } from '../support/echo';
import { hang, startServers } from '../support/servers';
import { collect } from '../support/streams';
import { until } from '../support/until';

/** The seconds that a server was given, to the nearest ten. */
const timeTold = ({ call }) => Math.round((+call.getDeadline() - Date.now()) / 10_000) * 10;
const withTimeout = (timeout, ribbon = {}) => ({ methodConfig: [{ name: [{}], timeout, ribbon }] });

describe('deadlines', () => {
  it('retries after a read timeout, and cancels the attempt that ran out', async () => {
    const { client, clock, servers, arrivals, channel } = await inOrderFleet(2, {
      readTimeout: '30s',
    });
    servers[0].behaviour = hang;
    const call = unary(client, 'Read');
    await until(() => arrivals.length);
    assert.equal(timeTold(arrivals[0]), 30);
    clock.advance(30_000);
    assert.equal((await call).server, 'B');
    await until(() => arrivals[0].call.cancelled);
    assert.equal(channel.snapshot().instances[0].readTimeouts, 1);
    assert.deepEqual(clock.waits, []);
  });

  it('tells each server the time that its attempt has left', async () => {
    const { client, clock, behave, arrivals, addresses } = await inOrderFleet(
      2,
      {},
      withTimeout('50s', { readTimeout: '30s' }),
    );
    behave(hang);
    const failed = failure(unary(client, 'Read'));
    await until(() => arrivals.length === 1);
    clock.advance(30_000);
    await until(() => arrivals.length === 2);
    assert.deepEqual(arrivals.map(timeTold), [30, 20]);
    clock.advance(20_000);
    const { code, details } = await failed;
    assert.equal(code, status.DEADLINE_EXCEEDED);
    assert.equal(details, `Deadline of 50000 ms exceeded on ${addresses.join(', ')}`);
  });

  it('reads a fractional timeout right', async () => {
    const { client, clock, behave, route } = await inOrderFleet(1, {}, withTimeout('10.5s'));
    behave(hang);
    const failed = failure(unary(client, 'Write'));
    await until(route);
    assert.deepEqual(clock.waits, [10_500]);
    clock.advance(10_500);
    assert.equal((await failed).code, status.DEADLINE_EXCEEDED);
  });

  it("takes the earliest of the caller's deadline and timeout, in place of the default read timeout", async () => {
    const { client, arrivals } = await inOrderFleet(1, {}, withTimeout('40s'));
    await unary(client, 'Read', {}, { deadline: Date.now() + 20_000 });
    await unary(client, 'Read', {}, { deadline: new Date(Date.now() + 60_000) });
    assert.deepEqual(arrivals.map(timeTold), [20, 40]);
  });

  it('gives a stream a read timeout only from an entry that names it', async () => {
    const methodConfig = [
      { name: [{}], ribbon: { readTimeout: '20s' } },
      { name: [{ service: 'ribbon.test.Echo', method: 'Drain' }], ribbon: { readTimeout: '30s' } },
    ];
    const { client, arrivals } = await inOrderFleet(1, {}, { methodConfig });
    await collect(client.Watch({})).ended;
    await collect(client.Drain({})).ended;
    assert.deepEqual(arrivals.map(timeTold), [Infinity, 30]);
  });

  it('fails a call whose deadline has passed without sending it', async () => {
    const { client, route } = await inOrderFleet(1);
    const error = await failure(unary(client, 'Write', {}, { deadline: Date.now() - 1 }));
    await unary(client, 'Read');
    assert.deepEqual([error.code, route()], [status.DEADLINE_EXCEEDED, 'A']);
  });

  it("inherits a parent call's deadline and cancellation, unless told not to", async () => {
    const back = await inOrderFleet(1);
    const front = await inOrderFleet(1);
    back.behave(hang);
    front.behave(hang);
    const outer = front.client.Read({}, { deadline: Date.now() + 30_000 }, () => {});
    await until(front.route);
    const parent = front.arrivals[0].call;
    const child = failure(unary(back.client, 'Read', {}, { parent }));
    await until(back.route);
    const free = unary(
      back.client,
      'Read',
      {},
      { parent, deadline: Date.now() + 60_000, propagate_flags: propagate.CENSUS_STATS_CONTEXT },
    );
    await until(() => back.arrivals.length === 2);
    assert.deepEqual(back.arrivals.map(timeTold), [30, 60]);
    outer.cancel();
    assert.equal((await child).code, status.CANCELLED);
    assert.equal(parent.listenerCount('cancelled'), 0);
    back.arrivals[1].echo();
    await free;
  });

  it('does not charge the time spent connecting to the read timeout', async () => {
    const { addresses, behave, arrivals } = await startServers(1);
    behave(hang);
    const balancer = { listOfServers: addresses, connectTimeout: '100s' };
    const { client, clock } = createClient(configOf(balancer, { readTimeout: '20s' }));
    const call = unary(client, 'Write');
    clock.advance(50_000);
    await until(() => arrivals.length);
    assert.deepEqual(clock.waits, [20_000]);
    arrivals[0].echo();
    await call;
  });

  it('bounds the wait for a connection by connectTimeout, or for waitForReady by the deadline', async () => {
    const mute = await startProxy();
    const { client, clock } = createClient(
      configOf({ listOfServers: [mute.address] }, {}, withTimeout('30s')),
    );
    const hasty = failure(unary(client, 'Write'));
    const patient = failure(unary(client, 'Write', {}, metadataOf({}, { waitForReady: true })));
    await until(() => mute.accepted);
    clock.advance(2000);
    assert.match((await hasty).message, /UNAVAILABLE.*connectTimeout \(2000 ms\)/);
    clock.advance(28_000);
    assert.match((await patient).message, /DEADLINE_EXCEEDED.*waiting for a connection/);
  });

  it('honours waitForReady in the method config', async () => {
    const { servers, addresses } = await startServers(1);
    servers[0].kill();
    const methodConfig = [{ name: [{}], waitForReady: true }];
    const { client } = await connect(configOf({ listOfServers: addresses }, {}, { methodConfig }));
    const call = unary(client, 'Write');
    await servers[0].start();
    assert.equal((await call).server, 'A');
  });

  it('gives call credentials time, but not for ever', async () => {
    const { client, clock, activeCalls } = await inOrderFleet(1, { readTimeout: '1s' });
    const pending: any[] = [];
    const slow = credentials.createFromMetadataGenerator((_, done) => void pending.push(done));
    const call = unary(client, 'Write', {}, { credentials: slow });
    const failed = failure(unary(client, 'Write', {}, { credentials: slow }));
    await until(() => pending.length === 2);
    clock.advance(1500);
    pending[0](null, new Metadata());
    await call;
    clock.advance(500);
    assert.match((await failed).details, /credentials took longer than 2000 ms/);
    assert.deepEqual(activeCalls(), [0]);
  });

  it('says so when the time ran out before there was a server list', async () => {
    const discover = () => new Promise<never>(() => {});
    const { client, clock } = createClient(configOf({}, {}, withTimeout('3s')), { discover });
    const hasty = failure(unary(client, 'Write'));
    const patient = failure(unary(client, 'Write', {}, metadataOf({}, { waitForReady: true })));
    clock.advance(3000);
    assert.match((await hasty).details, /\(2000 ms\): there is no server list yet$/);
    assert.match((await patient).details, /waiting for a server list$/);
  });

  it('does not charge a stall of its own process to connectTimeout', async () => {
    const { addresses } = await startServers(1);
    const { client, clock } = createClient(configOf({ listOfServers: addresses }));
    const call = unary(client, 'Write');
    clock.stall(3000);
    // The server list comes before the late timer does, and has the call picked again.
    await new Promise(setImmediate);
    clock.advance(0);
    assert.equal((await call).server, 'A');
  });
});
