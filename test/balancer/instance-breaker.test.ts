import assert from 'node:assert/strict';
import { status } from '@grpc/grpc-js';
import { answers, inOrderFleet } from '../support/driving';
import { failure, unary } from '../support/echo';
import { echo, hang, unavailable } from '../support/servers';
import { collect } from '../support/streams';
import { until } from '../support/until';

describe('the instance breaker', () => {
  async function withAEjected(count = 2) {
    const made = await inOrderFleet(count);
    made.servers[0].behaviour = unavailable;
    assert.equal(await answers(made.client, 5, 'Write'), '!!!BB');
    return made;
  }

  it('ejects for 10, 20, then 30 seconds, with one probe between', async () => {
    const { client, clock, events, servers, addresses } = await withAEjected();
    for (const wait of [10_000, 20_000, 30_000]) {
      clock.advance(wait - 1);
      assert.equal(await answers(client, 1, 'Write'), 'B');
      clock.advance(1);
      const three = await Promise.all([1, 2, 3].map(() => answers(client, 1, 'Write')));
      assert.equal(three.join(''), '!BB');
    }
    servers[0].behaviour = echo;
    clock.advance(30_000);
    assert.equal(await answers(client, 2, 'Write'), 'AA');
    const durations = events.flatMap((event) => (event.type === 'ejected' ? [event.duration] : []));
    assert.deepEqual(durations, [10_000, 20_000, 30_000, 30_000]);
    assert.deepEqual(events.at(-1), { type: 'restored', address: addresses[0] });
  });

  it('probes a restarted instance at once, whatever died with it', async () => {
    const { client, servers, states } = await inOrderFleet(2);
    servers[0].behaviour = hang;
    const lost = Promise.all([1, 2, 3, 4].map(() => answers(client, 1, 'Write')));
    await until(() => servers[0].arrivals.length === 4);
    servers[0].kill();
    assert.equal((await lost).join(''), '!!!!');
    servers[0].behaviour = echo;
    await servers[0].start();
    await until(() => states()[0] === 'ready');
    assert.equal(await answers(client, 3, 'Write'), 'AAA');
  });

  it('lets another call probe when the probe is cancelled', async () => {
    const { client, clock, servers } = await withAEjected();
    servers[0].behaviour = hang;
    clock.advance(10_000);
    const probe = client.Write({}, () => {});
    await until(() => servers[0].arrivals.length === 4);
    probe.cancel();
    servers[0].behaviour = echo;
    assert.equal(await answers(client, 1), 'A');
  });

  it('is closed by a stream that answers, without waiting for its end', async () => {
    const { client, clock, servers, states } = await withAEjected();
    servers[0].behaviour = ({ call }) => call.write({});
    clock.advance(10_000);
    const { replies } = collect(client.Watch({}));
    await until(() => replies.length);
    assert.equal(states()[0], 'ready');
  });

  it('ejects at most half of the connected instances, even as others drop', async () => {
    const { client, behave, states, servers } = await inOrderFleet(4);
    behave(unavailable);
    await answers(client, 20, 'Write');
    assert.deepEqual(states(), ['ejected', 'ejected', 'ready', 'ready']);
    servers[3].kill();
    await until(() => states()[3] === 'down');
    assert.deepEqual(states(), ['ready', 'ejected', 'ready', 'down']);
  });

  it('does not count application errors or cancellations', async () => {
    const { client, behave, channel, arrivals } = await inOrderFleet(2);
    behave(({ fail }) => fail(status.INTERNAL));
    await answers(client, 5);
    behave(hang);
    const calls = [1, 2, 3].map(() => client.Read({}, () => {}));
    await until(() => arrivals.length === 8);
    for (const call of calls) call.cancel();
    const [{ state, failures, calls: sent }] = channel.snapshot().instances;
    assert.deepEqual([state, failures, sent], ['ready', 0, 8]);
  });

  for (const [timeout, expected] of [
    [999 - 20, 0],
    [1000, 1],
  ]) {
    it(`counts a deadline of ${timeout} ms ${expected} times`, async () => {
      const { client, clock, behave, channel } = await inOrderFleet(
        2,
        {},
        { methodConfig: [{ name: [{}], timeout }] },
      );
      behave(hang);
      const failed = failure(unary(client, 'Write'));
      await until(() => channel.snapshot().instances[0].calls);
      clock.advance(timeout);
      await failed;
      assert.equal(channel.snapshot().instances[0].failures, expected);
    });
  }

  it('prefers other instances past activeConnectionsLimit, but still serves', async () => {
    const { client, behave, arrivals, activeCalls } = await inOrderFleet(
      2,
      {},
      {},
      { activeConnectionsLimit: 2 },
    );
    behave(hang);
    const calls = [1, 2, 3, 4, 5].map(() => unary(client, 'Read'));
    await until(() => arrivals.length === 5);
    assert.deepEqual(activeCalls(), [3, 2]);
    for (const arrival of arrivals) arrival.echo();
    await Promise.all(calls);
  });
});
