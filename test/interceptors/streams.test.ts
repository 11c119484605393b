import assert from 'node:assert/strict';
import { once } from 'node:events';
import { status } from '@grpc/grpc-js';
import { inOrderFleet } from '../support/driving';
import { failure, metadataOf, unary } from '../support/echo';
import { echo, hang, unavailable } from '../support/servers';
import { collect, upload } from '../support/streams';
import { until } from '../support/until';

const failAfter = (messages) => (arrival) => {
  let seen = 0;
  arrival.call.on('data', () => ++seen === messages && arrival.fail(status.UNAVAILABLE));
};
const write = (stream, request) => new Promise((resolve) => stream.write(request, resolve));

describe('streams', () => {
  it('retries a response stream that fails before its headers', async () => {
    const { client, servers } = await inOrderFleet(2);
    servers[0].behaviour = unavailable;
    const { replies, ended } = collect(client.Watch({ replies: 3 }));
    assert.equal((await ended).code, status.OK);
    assert.equal(replies.map(({ server }) => server).join(''), 'BBB');
  });

  it('does not retry one that has sent headers', async () => {
    const { client, behave, route } = await inOrderFleet(2);
    behave(({ call, fail }) => {
      call.sendMetadata(metadataOf({}));
      fail(status.UNAVAILABLE);
    });
    assert.equal((await collect(client.Watch({})).ended).code, status.UNAVAILABLE);
    assert.equal(route(), 'A');
  });

  it('ends UNAVAILABLE when its server is shut down by force', async () => {
    const { client, behave, servers } = await inOrderFleet(1);
    behave(({ call }) => call.write({}));
    const { replies, ended } = collect(client.Watch({}));
    await until(() => replies.length);
    servers[0].kill();
    assert.equal((await ended).code, status.UNAVAILABLE);
  });

  it('replays a request stream in order, and goes on from there', async () => {
    const { client, servers, route } = await inOrderFleet(2);
    servers[0].behaviour = failAfter(3);
    const { stream, reply } = upload(client, 'Upload');
    for (const id of 'abc') stream.write({ id });
    await until(() => route() === 'AB');
    for (const id of 'de') stream.write({ id });
    stream.end();
    assert.equal((await reply).id, 'a,b,c,d,e');
  });

  it('replays a two-way stream with its half-close', async () => {
    const { client, servers } = await inOrderFleet(2);
    servers[0].behaviour = failAfter(2);
    const { stream, replies, ended } = collect(client.Sync());
    stream.write({ id: 'a' });
    stream.end({ id: 'b' });
    await ended;
    assert.deepEqual(
      replies.map(({ server, id }) => server + id),
      ['Ba', 'Bb'],
    );
  });

  it('never replays a stream that is not idempotent', async () => {
    const { client, behave, route } = await inOrderFleet(2);
    behave(unavailable);
    const append = upload(client, 'Append');
    append.stream.end({});
    await Promise.all([
      failure(append.reply),
      collect(client.Chat().end({})).ended,
      collect(client.Drain({})).ended,
    ]);
    assert.equal(route(), 'AAA');
  });

  it('stops retrying after 1 MiB', async () => {
    const { client, behave, route } = await inOrderFleet(2);
    behave(failAfter(3));
    const { stream, reply } = upload(client, 'Upload');
    for (let sent = 0; sent < 3; sent++) stream.write({ payload: Buffer.alloc(400_000) });
    await failure(reply);
    assert.equal(route(), 'A');
  });

  it('holds at most 16 MiB for all streams of a channel, and frees it', async () => {
    const { client, servers, route } = await inOrderFleet(
      2,
      {},
      {},
      { instanceBreaker: { failures: 100 } },
    );
    servers[0].behaviour = ({ call }) => call.resume();
    const round = async (count) => {
      const uploads = Array.from({ length: count }, () => upload(client, 'Upload'));
      for (const { stream } of uploads) await write(stream, { payload: Buffer.alloc(1_000_000) });
      await until(() => servers[0].arrivals.length === count);
      for (const { stream } of uploads) stream.end();
      for (const arrival of servers[0].arrivals.splice(0)) arrival.fail(status.UNAVAILABLE);
      await Promise.allSettled(uploads.map(({ reply }) => reply));
      return servers[1].arrivals.splice(0).length;
    };
    assert.deepEqual([await round(20), await round(20)], [16, 16], route());
  });

  it('makes a writer wait for a server that does not read', async () => {
    const { client, behave, arrivals } = await inOrderFleet(1);
    behave(({ call }) => call.read(0));
    const { stream, reply } = upload(client, 'Upload');
    let taken = 0;
    for (let sent = 0; sent < 200; sent++)
      stream.write({ payload: Buffer.alloc(100_000) }, () => taken++);
    stream.end();
    await until(() => arrivals[0]?.call.readableLength >= 16);
    assert.ok(taken < 50, `${taken} writes were taken`);
    arrivals[0].echo();
    await reply;
    assert.equal(taken, 200);
  });

  it('makes a server wait for a reader', async () => {
    const { client, behave } = await inOrderFleet(1);
    let sent = 0;
    behave(({ call }) => {
      for (let count = 0; count < 200; count++)
        call.write({ payload: Buffer.alloc(100_000) }, () => sent++);
      call.end();
    });
    const stream = client.Watch({});
    await once(stream, 'readable');
    await until(() => stream.readableLength >= 16);
    // Round trips on the same connection give the server time to send all that it may.
    behave(echo);
    for (let trip = 0; trip < 20; trip++) await unary(client, 'Read');
    assert.equal(stream.readableLength, 16);
    assert.ok(sent < 50, `${sent} replies were sent`);
    const { replies, ended } = collect(stream);
    await ended;
    assert.equal(replies.length, 200);
  });

  it('releases a waiting writer when the call ends', async () => {
    const { client, behave, route, activeCalls } = await inOrderFleet(1);
    behave(hang);
    const { stream, reply } = upload(client, 'Append');
    const writes = [1, 2, 3].map(() => write(stream, { payload: Buffer.alloc(2_000_000) }));
    await until(route);
    stream.cancel();
    assert.equal((await failure(reply)).code, status.CANCELLED);
    await Promise.all(writes);
    assert.deepEqual(activeCalls(), [0]);
  });

  it('stops pulling from a source that is piped into a call that has ended', async () => {
    const { client, behave } = await inOrderFleet(1);
    behave(unavailable);
    const { stream, reply } = upload(client, 'Append');
    await failure(reply);
    let taken = 0;
    for (let sent = 0; sent < 100; sent++)
      stream.write({ payload: Buffer.alloc(100_000) }, () => taken++);
    for (let turn = 0; turn < 200; turn++) await new Promise(setImmediate);
    assert.equal(taken, 16);
  });

  it('does not count a response stream that has begun against the 16 MiB', async () => {
    const { client, behave, servers, route } = await inOrderFleet(2);
    behave(({ call }) => call.write({}));
    const open = Array.from({ length: 17 }, () =>
      collect(client.Watch({ payload: Buffer.alloc(1_000_000) })),
    );
    await until(() => open.every(({ replies }) => replies.length));
    behave(echo);
    servers[0].behaviour = unavailable;
    assert.equal((await collect(client.Watch({ id: 'late' })).ended).code, status.OK);
    assert.equal(route('late'), 'AB');
  });
});
