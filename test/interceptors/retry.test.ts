import assert from 'node:assert/strict';
import { status } from '@grpc/grpc-js';
import { configOf, connect } from '../support/client';
import { inOrderFleet, runNextWait } from '../support/driving';
import { failure, metadataOf, unary } from '../support/echo';
import { startServers, unavailable } from '../support/servers';
import { until } from '../support/until';

const NO_BACKOFF = { retryBackoff: { initial: 0 } };

describe('retries', () => {
  it('moves an idempotent call to the next server at once', async () => {
    const { client, servers, route, arrivals } = await inOrderFleet(3, {});
    servers[0].behaviour = unavailable;
    assert.equal((await unary(client, 'Read')).server, 'B');
    assert.equal(route(), 'AB');
    const previous = arrivals.map(({ call }) => call.metadata.get('grpc-previous-rpc-attempts'));
    assert.deepEqual(previous, [[], ['1']]);
  });

  for (const rule of ['AdaptiveRule', 'RoundRobinRule', 'RandomRule']) {
    it(`gives A, A, B, B to each of many concurrent calls under ${rule}`, async () => {
      const { addresses, behave, route } = await startServers(3);
      behave(unavailable);
      const policy = { maxAutoRetries: 1, retryBudget: false, ...NO_BACKOFF };
      const { client, activeCalls } = await connect(
        configOf({ rule, listOfServers: addresses }, policy),
      );
      const ids = Array.from({ length: 100 }, (_, index) => String(index));
      await Promise.all(ids.map((id) => failure(unary(client, 'Read', { id }))));
      for (const id of ids) assert.match(route(id), /^(.)\1(?!\1)(.)\2$/);
      assert.deepEqual(activeCalls(), [0, 0, 0]);
    });
  }

  it('avoids every instance it has tried, and then only the last', async () => {
    const { client, behave, route } = await inOrderFleet(3, {
      maxAutoRetriesNextServer: 4,
      ...NO_BACKOFF,
    });
    behave(unavailable);
    await failure(unary(client, 'Read'));
    assert.equal(route(), 'ABCAB');
  });

  it("keeps the last server's code, details and trailers", async () => {
    const { client, behave } = await inOrderFleet(2, {});
    behave(({ fail, server }) =>
      fail(status.UNAVAILABLE, 'no stock', metadataOf({ from: server.name })),
    );
    const error = await failure(unary(client, 'Read'));
    assert.deepEqual(
      [error.code, error.details, error.metadata.get('from')],
      [14, 'no stock', ['B']],
    );
  });

  it('retries only the listed codes', async () => {
    const { client, behave, route } = await inOrderFleet(2, { retryableStatusCodes: ['ABORTED'] });
    behave(({ fail, id }) => fail(Number(id)));
    await failure(unary(client, 'Read', { id: String(status.ABORTED) }));
    await failure(unary(client, 'Read', { id: String(status.UNAVAILABLE) }));
    assert.equal(route(), 'ABA');
  });

  it('backs off, with jitter, only before an instance it has tried', async () => {
    const { client, clock, behave, route } = await inOrderFleet(2, {
      maxAutoRetries: 1,
      retryBackoff: { initial: 100 },
    });
    behave(unavailable);
    const failed = failure(unary(client, 'Read'));
    const waits = [await runNextWait(clock), await runNextWait(clock)];
    await failed;
    assert.equal(route(), 'AABB');
    assert.ok(waits[0] >= 80 && waits[0] <= 120 && waits[0] !== 100, `${waits[0]}`);
    assert.ok(waits[1] >= 160 && waits[1] <= 240, `${waits[1]}`);
  });

  it('does not start a back-off that would outlast the deadline', async () => {
    const { client, behave } = await inOrderFleet(1, {
      retryBackoff: { initial: '60s', max: '60s' },
    });
    behave(unavailable);
    const error = await failure(unary(client, 'Read', {}, { deadline: Date.now() + 30_000 }));
    assert.equal(error.details, 'A is sick');
  });

  for (const moves of [0, 1]) {
    it(`moves a same-instance retry whose instance is gone (${moves} moves allowed)`, async () => {
      const policy = { maxAutoRetries: 1, maxAutoRetriesNextServer: moves };
      const { client, servers, route } = await inOrderFleet(2, policy);
      servers[0].behaviour = ({ server }) => server.kill();
      assert.equal((await unary(client, 'Read')).server, 'B');
      assert.equal(route(), 'AB');
    });
  }

  it('moves a same-instance retry whose instance is delisted during the back-off', async () => {
    const { client, channel, clock, servers, addresses, states, route } = await inOrderFleet(2, {
      maxAutoRetries: 1,
    });
    servers[0].behaviour = unavailable;
    const call = unary(client, 'Read');
    await until(() => clock.waits[0] < 100);
    channel.updateConfig(configOf({ rule: 'First', listOfServers: addresses.slice(1) }));
    await until(() => states().length === 1);
    await runNextWait(clock);
    await call;
    assert.equal(route(), 'AB');
  });

  it('waits as long as the server pushes back', async () => {
    const { client, clock, servers } = await inOrderFleet(2, {});
    servers[0].behaviour = ({ fail }) =>
      fail(14, 'busy', metadataOf({ 'grpc-retry-pushback-ms': '700' }));
    const call = unary(client, 'Read');
    assert.equal(await runNextWait(clock), 700);
    assert.equal((await call).server, 'B');
  });

  for (const pushback of ['-1', 'soon']) {
    it(`stops at a pushback of ${pushback}`, async () => {
      const { client, behave, route } = await inOrderFleet(2, {});
      behave(({ fail }) => fail(14, 'busy', metadataOf({ 'grpc-retry-pushback-ms': pushback })));
      await failure(unary(client, 'Read'));
      assert.equal(route(), 'A');
    });
  }

  it('keeps retries within the budget of the last ten seconds', async () => {
    const policy = { retryBudget: { ratio: 0.25, minPerSecond: 0.2 }, ...NO_BACKOFF };
    const { client, clock, behave, arrivals } = await inOrderFleet(1, policy);
    behave(unavailable);
    for (let made = 0; made < 20; made++) await failure(unary(client, 'Read'));
    assert.equal(arrivals.length, 20 + 2 + 5);
    clock.advance(10_000);
    await failure(unary(client, 'Read'));
    assert.equal(arrivals.length, 27 + 2);
  });

  it('obeys retryThrottling', async () => {
    const retryThrottling = { maxTokens: 6, tokenRatio: 1 };
    const { client, behave, route } = await inOrderFleet(1, NO_BACKOFF, { retryThrottling });
    behave(unavailable);
    for (const id of ['1', '2']) await failure(unary(client, 'Read', { id }));
    assert.deepEqual([route('1'), route('2')], ['AA', 'A']);
  });

  it('runs a standard retryPolicy once, as moves, and not for a write', async () => {
    const retryPolicy = {
      maxAttempts: 3,
      initialBackoff: '0.1s',
      maxBackoff: '1s',
      backoffMultiplier: 2,
      retryableStatusCodes: ['UNAVAILABLE'],
    };
    const { client, behave, route } = await inOrderFleet(
      4,
      {},
      { methodConfig: [{ name: [{}], retryPolicy }] },
    );
    behave(unavailable);
    await failure(unary(client, 'Read', { id: 'read' }));
    await failure(unary(client, 'Write', { id: 'write' }));
    assert.deepEqual([route('read'), route('write')], ['ABC', 'A']);
  });

  it('carries even a write through a short outage under a standard retryPolicy', async () => {
    const retryPolicy = {
      maxAttempts: 2,
      initialBackoff: '0.1s',
      maxBackoff: '1s',
      backoffMultiplier: 2,
      retryableStatusCodes: [14],
    };
    const { client, clock, servers, states } = await inOrderFleet(
      1,
      {},
      { methodConfig: [{ name: [{}], retryPolicy }] },
    );
    servers[0].kill();
    await until(() => states()[0] === 'down');
    const call = unary(client, 'Write');
    await until(() => clock.waits[0] <= 120);
    await servers[0].start();
    await until(() => states()[0] === 'ready');
    await runNextWait(clock);
    assert.equal((await call).server, 'A');
  });

  it('holds back the headers of an attempt that then fails', async () => {
    const { client, behave } = await inOrderFleet(2, {});
    behave((arrival) => {
      arrival.call.sendMetadata(metadataOf({ from: arrival.server.name }));
      if (arrival.server.name === 'A') arrival.fail(status.UNAVAILABLE);
      else arrival.echo();
    });
    const seen: unknown[] = [];
    await new Promise((resolve) =>
      client.Read({}, resolve).on('metadata', (headers) => seen.push(...headers.get('from'))),
    );
    assert.deepEqual(seen, ['B']);
  });

  it('sends the request as it was when the call was made', async () => {
    const { client, servers, arrivals } = await inOrderFleet(2, {});
    servers[0].behaviour = unavailable;
    const request = { id: 'before' };
    const metadata = metadataOf({ tag: 'before' });
    const call = unary(client, 'Read', request, metadata);
    request.id = 'after';
    metadata.set('tag', 'after');
    assert.equal((await call).id, 'before');
    assert.deepEqual(arrivals[1].call.metadata.get('tag'), ['before']);
    assert.deepEqual(metadata.getOptions(), {});
  });

  it('retries a unary request of any size', async () => {
    const { client, servers } = await inOrderFleet(2, {});
    servers[0].behaviour = unavailable;
    const reply = await unary(client, 'Read', { payload: Buffer.alloc(2 << 20) });
    assert.equal(reply.payload.length, 2 << 20);
  });
});
