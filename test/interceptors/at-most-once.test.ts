import assert from 'node:assert/strict';
import { credentials, Metadata, status } from '@grpc/grpc-js';
import { configOf, connect } from '../support/client';
import { inOrder, inOrderFleet, startProxy } from '../support/driving';
import { failure, metadataOf, unary } from '../support/echo';
import { hang, startServers, unavailable } from '../support/servers';
import { until } from '../support/until';

const NO_BACKOFF = { retryBackoff: { initial: 0 } };

describe('a call that is not idempotent', () => {
  const eager = {
    maxAutoRetries: 2,
    maxAutoRetriesNextServer: 2,
    hedge: { delay: 1 },
    ...NO_BACKOFF,
  };

  it('is not resent after UNAVAILABLE, whatever the text says', async () => {
    const { client, behave, route } = await inOrderFleet(3, eager);
    behave(({ fail }) => fail(status.UNAVAILABLE, 'Stream refused by server'));
    await failure(unary(client, 'Write'));
    assert.equal(route(), 'A');
  });

  it('is not resent after a read timeout, and says why', async () => {
    const { client, clock, behave, route, addresses } = await inOrderFleet(3, eager);
    behave(hang);
    const failed = failure(unary(client, 'Write'));
    await until(route);
    clock.advance(5000);
    const { code, details } = await failed;
    assert.equal(code, status.DEADLINE_EXCEEDED);
    assert.equal(
      details,
      `No answer within readTimeout (5000 ms) on ${addresses[0]}; not retried: the method is not idempotent`,
    );
    assert.equal(route(), 'A');
  });

  it('is not resent after its server is shut down by force, and ends UNAVAILABLE', async () => {
    const { client, behave, route, addresses } = await inOrderFleet(3, eager);
    behave(({ server }) => server.kill());
    const { code, details } = await failure(unary(client, 'Write'));
    assert.equal(code, status.UNAVAILABLE);
    assert.match(
      details,
      new RegExp(`on ${addresses[0]}; not retried: the method is not idempotent`),
    );
    assert.equal(route(), 'A');
  });

  it('is not resent after its connection is reset', async () => {
    const { servers, behave, route } = await startServers(2);
    const proxy = await startProxy(servers[0].port);
    const listOfServers = [proxy.address, servers[1].address];
    const { client } = await connect(configOf({ rule: 'First', listOfServers }, eager), inOrder);
    behave(() => proxy.reset());
    assert.equal((await failure(unary(client, 'Write'))).code, status.UNAVAILABLE);
    assert.equal(route(), 'A');
  });

  it('moves on for free when its instance disconnects before it is sent', async () => {
    const policy = { maxAutoRetriesNextServer: 0, retryBudget: { ratio: 0, minPerSecond: 0 } };
    const { client, servers, states, route, activeCalls } = await inOrderFleet(2, policy);
    const slow = credentials.createFromMetadataGenerator((_, done) => {
      servers[0].kill();
      void until(() => states()[0] !== 'ready').then(() => done(null, new Metadata()));
    });
    await unary(client, 'Write', {}, { credentials: slow });
    assert.equal(route(), 'B');
    assert.deepEqual(activeCalls(), [0, 0]);
  });

  it("keeps a server's own error on a connection that is draining", async () => {
    const { client, behave, states } = await inOrderFleet(1, {});
    behave(({ server, call, fail }) => {
      call.sendMetadata(metadataOf({}));
      server.server.tryShutdown(() => {});
      void until(() => states()[0] !== 'ready').then(() => fail(status.INTERNAL, 'disk full'));
    });
    const { code, details } = await failure(unary(client, 'Write'));
    assert.deepEqual([code, details], [status.INTERNAL, 'disk full']);
  });

  const cases: [string, object, object, string, string][] = [
    ['okToRetryOnAllOperations', { okToRetryOnAllOperations: true }, {}, 'Write', 'AB'],
    ['the Metadata option', {}, { idempotentRequest: true }, 'Write', 'AB'],
    ['idempotent: true', { idempotent: true }, {}, 'Write', 'AB'],
    [
      'idempotent: false over everything else',
      { idempotent: false, okToRetryOnAllOperations: true },
      { idempotentRequest: true },
      'Read',
      'A',
    ],
  ];
  for (const [name, policy, options, method, expected] of cases) {
    it(`is told apart by ${name}`, async () => {
      const { client, behave, route } = await inOrderFleet(2, policy);
      behave(unavailable);
      await failure(unary(client, method, {}, metadataOf({}, options)));
      assert.equal(route(), expected);
    });
  }
});
