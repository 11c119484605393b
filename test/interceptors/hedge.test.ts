import assert from 'node:assert/strict';
import { status } from '@grpc/grpc-js';
import { answers, inOrderFleet, runNextWait } from '../support/driving';
import { failure, metadataOf, unary } from '../support/echo';
import { echo, hang, unavailable } from '../support/servers';
import { collect } from '../support/streams';
import { until } from '../support/until';

describe('hedging', () => {
  it('sends a slow call to another instance, and cancels the loser', async () => {
    const { client, clock, servers, arrivals, activeCalls, channel } = await inOrderFleet(2, {
      hedge: { delay: 40 },
    });
    servers[0].behaviour = hang;
    const call = unary(client, 'Read');
    await until(() => arrivals.length);
    assert.equal(await runNextWait(clock), 40);
    assert.equal((await call).server, 'B');
    await until(() => arrivals[0].call.cancelled);
    assert.deepEqual([activeCalls(), clock.waits], [[0, 0], []]);
    assert.equal(channel.snapshot().instances[0].failures, 0);
  });

  it('takes the first attempt if that answers first, or if the hedge fails', async () => {
    const { client, clock, servers, arrivals, activeCalls } = await inOrderFleet(2, {
      hedge: { delay: 40 },
      maxAutoRetriesNextServer: 0,
    });
    servers[0].behaviour = hang;
    servers[1].behaviour = unavailable;
    const call = unary(client, 'Read');
    await runNextWait(clock);
    await until(() => arrivals.length === 2 && activeCalls()[1] === 0);
    servers[0].arrivals[0].echo();
    assert.equal((await call).server, 'A');
  });

  it('adds no load to a fleet that is failing', async () => {
    const { client, clock, behave, arrivals } = await inOrderFleet(3, { hedge: { delay: 40 } });
    behave(unavailable);
    await answers(client, 50, 'Write');
    behave(hang);
    const call = unary(client, 'Read');
    await until(() => arrivals.length === 51);
    clock.advance(1000);
    arrivals[50].echo();
    await call;
    assert.equal(arrivals.length, 51);
  });

  it('hedges neither writes, nor streams, nor onto the same instance', async () => {
    const two = await inOrderFleet(2, { hedge: { delay: 40 } });
    const one = await inOrderFleet(1, { hedge: { delay: 40 } });
    for (const { behave } of [one, two]) behave(hang);
    const calls = [
      unary(two.client, 'Write'),
      collect(two.client.Watch({})).ended,
      unary(one.client, 'Read'),
    ];
    await until(() => two.route() === 'AA' && one.route() === 'A');
    for (const { clock } of [one, two]) clock.advance(1000);
    for (const arrival of [...one.arrivals, ...two.arrivals]) arrival.echo();
    await Promise.all(calls);
    assert.deepEqual([two.route(), one.route()], ['AA', 'A']);
  });

  it("picks its delay from the method's own latencies", async () => {
    const { client, clock, servers, behave, route } = await inOrderFleet(2, { hedge: {} });
    let made = 0;
    servers[1].behaviour = hang;
    servers[0].behaviour = (arrival) => {
      clock.advance(made % 20 === 0 ? 300 : 10 + (made % 20));
      arrival.echo();
    };
    for (; made < 128; made++) await unary(client, 'Read');
    behave(hang);
    void failure(unary(client, 'Read', { id: 'slow' }));
    await until(() => route('slow'));
    assert.equal(clock.waits[0], 29);
  });

  it('stays within maxExtraLoad, after a burst of 20', async () => {
    const { client, clock, behave, servers } = await inOrderFleet(2, { hedge: { delay: 10 } });
    const round = async () => {
      behave(hang);
      const calls = Array.from({ length: 100 }, () => unary(client, 'Read'));
      await until(() => servers[0].arrivals.length === 100);
      servers[1].behaviour = echo;
      clock.advance(1000);
      await until(() => servers[1].arrivals.length >= 9);
      for (const arrival of servers[0].arrivals.splice(0)) arrival.echo();
      await Promise.all(calls);
      return servers[1].arrivals.splice(0).length;
    };
    assert.equal(await round(), 20);
    assert.ok((await round()) <= 10);
  });

  const standard = (policy) => ({
    methodConfig: [
      { name: [{}], hedgingPolicy: { maxAttempts: 3, hedgingDelay: '0.05s', ...policy } },
    ],
  });

  it('runs a standard hedgingPolicy, which declares its methods idempotent', async () => {
    const { client, clock, behave, route, servers } = await inOrderFleet(4, {}, standard({}));
    behave(hang);
    const call = unary(client, 'Write');
    for (const expected of ['A', 'AB']) {
      await until(() => route() === expected);
      assert.equal(await runNextWait(clock), 50);
    }
    await until(() => route() === 'ABC');
    assert.deepEqual(clock.waits, []);
    servers[1].arrivals[0].echo();
    assert.equal((await call).server, 'B');
  });

  it('goes on at once after a non-fatal code, up to maxAttempts, and stops at a fatal one', async () => {
    const { client, behave, route } = await inOrderFleet(
      4,
      {},
      standard({ nonFatalStatusCodes: ['ABORTED'] }),
    );
    behave(({ fail, id }) => fail(status[id!]));
    for (const id of ['ABORTED', 'UNAVAILABLE']) await failure(unary(client, 'Write', { id }));
    assert.deepEqual([route('ABORTED'), route('UNAVAILABLE')], ['ABC', 'A']);
  });

  it('paces its cancels, so that the connection survives them', async () => {
    const { client, clock, servers, activeCalls, states } = await inOrderFleet(
      2,
      {},
      standard({ maxAttempts: 2 }),
    );
    servers[0].behaviour = hang;
    const calls = Array.from({ length: 1500 }, () => unary(client, 'Read'));
    await until(() => servers[0].arrivals.length === 1500);
    clock.advance(50);
    await Promise.all(calls);
    assert.equal(activeCalls()[0], 1300);
    clock.advance(1000);
    assert.equal(activeCalls()[0], 1290);
    for (const arrival of servers[0].arrivals) arrival.echo();
    await until(() => activeCalls()[0] === 0);
    assert.deepEqual(states(), ['ready', 'ready']);
  });

  for (const [rest, lifetime] of [
    [{ timeout: '30s' }, 10_000],
    [{ timeout: '5.05s' }, 5000],
  ] as const) {
    it(`ends losers within ${lifetime} ms under a timeout of ${rest.timeout}`, async () => {
      const methodConfig = [{ ...standard({ maxAttempts: 2 }).methodConfig[0], ...rest }];
      const { client, clock, servers, activeCalls } = await inOrderFleet(2, {}, { methodConfig });
      servers[0].behaviour = hang;
      const calls = Array.from({ length: 400 }, () => unary(client, 'Read'));
      await until(() => servers[0].arrivals.length === 400);
      clock.advance(50);
      await Promise.all(calls);
      clock.advance(lifetime);
      assert.deepEqual(activeCalls(), [0, 0]);
    });
  }

  it("waits for the first attempt when an optional hedge meets an error that isn't retryable", async () => {
    const { client, clock, servers, activeCalls } = await inOrderFleet(2, { hedge: { delay: 50 } });
    servers[0].behaviour = hang;
    servers[1].behaviour = ({ fail }) => fail(status.RESOURCE_EXHAUSTED);
    const call = unary(client, 'Read');
    await until(() => servers[0].arrivals.length);
    clock.advance(50);
    await until(() => servers[1].arrivals.length && activeCalls()[1] === 0);
    servers[0].arrivals[0].echo();
    assert.equal((await call).server, 'A');
  });

  it('remembers that a server asked for no retry, while another attempt is in flight', async () => {
    const { client, clock, servers, route, activeCalls } = await inOrderFleet(3, {
      hedge: { delay: 50 },
    });
    const stop = metadataOf({ 'grpc-retry-pushback-ms': '-1' });
    servers[0].behaviour = hang;
    servers[1].behaviour = ({ fail }) => fail(status.UNAVAILABLE, 'stop', stop);
    const failed = failure(unary(client, 'Read'));
    await until(route);
    clock.advance(50);
    await until(() => route() === 'AB' && activeCalls()[1] === 0);
    servers[0].arrivals[0].fail(status.UNAVAILABLE);
    await failed;
    assert.equal(route(), 'AB');
  });
});
