/** Limits and breakers through a real channel and real servers. */
import assert from 'node:assert/strict';
import { AsyncLocalStorage } from 'node:async_hooks';
import { status } from '@grpc/grpc-js';
import { configOf, connect } from '../support/client';
import { inOrderFleet } from '../support/driving';
import { failure, metadataOf, unary } from '../support/echo';
import { runNode } from '../support/run';
import { echo, hang, startServers, unavailable } from '../support/servers';
import { collect } from '../support/streams';
import { until } from '../support/until';

const codeOf = (call: Promise<unknown>) =>
  call.then(
    () => status.OK,
    (error) => error.code,
  );
const { OK, RESOURCE_EXHAUSTED: EXHAUSTED, UNAVAILABLE } = status;

async function limited(policy: object, count = 1) {
  const fleet = await inOrderFleet(count, { readTimeout: 0, ...policy });
  return {
    ...fleet,
    read: (id = '', ...rest: unknown[]) => unary(fleet.client, 'Read', { id }, ...rest),
    limit: (index = 0) => fleet.channel.snapshot().limits[index],
    breaker: () => fleet.channel.snapshot().breakers[0],
    update(next: object) {
      const balancer = { rule: 'First', listOfServers: fleet.addresses };
      fleet.channel.updateConfig(configOf(balancer, { readTimeout: 0, ...next }));
    },
  };
}

describe('a limit on a channel', () => {
  const onePerSecond = { type: 'tokenBucket', rate: 1, name: 'quota' };
  const queue = { ...onePerSecond, maxWait: '10s' };

  it('refuses by name, says when to try again, and troubles no server', async () => {
    const { read, clock, arrivals, channel } = await limited({ limits: [onePerSecond] });
    await read();
    clock.advance(400);
    const error = await failure(read());
    assert.equal(error.code, EXHAUSTED);
    assert.equal(
      error.details,
      'Call refused by limit "quota": its rate of 1 a second is used up. Try again in 600 ms',
    );
    assert.deepEqual(error.metadata.get('grpc-retry-pushback-ms'), ['600']);
    const { limits, instances } = channel.snapshot();
    assert.deepEqual(limits, [
      { name: 'quota', type: 'tokenBucket', admitted: 1, refused: 1, waiting: 0, tokens: 0 },
    ]);
    assert.deepEqual([arrivals.length, instances[0].calls, instances[0].failures], [1, 1, 0]);
  });

  it('counts calls, not attempts', async () => {
    const { read, servers, route, limit } = await limited({ limits: [onePerSecond] }, 2);
    servers[0].behaviour = unavailable;
    await read();
    assert.deepEqual([route(), limit().admitted], ['AB', 1]);
  });

  it('is one counter for all methods of its entry, and adds to those of other entries', async () => {
    const { addresses } = await startServers(1);
    const config = configOf(
      { listOfServers: addresses },
      { limits: [{ type: 'fixedWindow', limit: 3 }] },
    );
    const name = [{ service: 'ribbon.test.Echo', method: 'Write' }];
    config.methodConfig.push({ name, ribbon: { limits: [onePerSecond] } });
    const { client } = await connect(config);
    const methods = ['Write', 'Write', 'Write', 'Read', 'Read', 'Read'];
    const codes = await Promise.all(methods.map((method) => codeOf(unary(client, method))));
    assert.deepEqual(codes, [OK, EXHAUSTED, EXHAUSTED, OK, OK, EXHAUSTED]);
  });

  it('refuses at once a wait that would outlast the deadline', async () => {
    const { read, limit } = await limited({ limits: [{ ...queue, rate: 0.01, maxWait: '999s' }] });
    await read();
    const error = await failure(read('', { deadline: Date.now() + 60_000 }));
    assert.equal(error.code, EXHAUSTED);
    assert.match(error.details, /would outlast the deadline/);
    assert.equal(limit().waiting, 0);
  });

  it('sends waiting calls in order, and none that was cancelled', async () => {
    const { read, client, clock, arrivals, limit } = await limited({ limits: [queue] });
    await read('1');
    const cancelled = client.Read({ id: '2' }, () => {});
    const rest = [read('3'), read('4')];
    await until(() => limit().waiting === 3);
    cancelled.cancel();
    clock.advance(2000);
    await Promise.all(rest);
    assert.deepEqual(
      arrivals.map(({ id }) => id),
      ['1', '3', '4'],
    );
  });

  it("runs a call that has waited in its caller's async context", async () => {
    const { addresses } = await startServers(1);
    const storage = new AsyncLocalStorage<string>();
    const seen: unknown[] = [];
    const choose = (candidates: readonly any[]) => (seen.push(storage.getStore()), candidates[0]);
    const { client, clock } = await connect(
      configOf({ rule: 'Noting', listOfServers: addresses }, { limits: [queue] }),
      { rules: { Noting: () => ({ choose }) } },
    );
    await unary(client, 'Read');
    const calls = ['x', 'y'].map((user) => storage.run(user, () => unary(client, 'Read')));
    clock.advance(2000);
    await Promise.all(calls);
    assert.deepEqual(seen.slice(1), ['x', 'y']);
  });

  it('ends a wait for a slot at the deadline, and frees the place', async () => {
    const limits = [{ type: 'concurrency', limit: 1, maxWait: '99s' }];
    const { read, behave, clock, limit } = await limited({ limits });
    behave(hang);
    void codeOf(read());
    const waiting = codeOf(read('', { deadline: Date.now() + 30_000 }));
    clock.advance(30_000);
    assert.deepEqual([await waiting, limit().waiting], [status.DEADLINE_EXCEEDED, 0]);
  });

  it('holds a slot for as long as a stream is open, however it ends', async () => {
    const { read, client, limit } = await limited({ limits: [{ type: 'concurrency', limit: 1 }] });
    for (const finish of ['end', 'cancel']) {
      const { stream, ended } = collect(client.Chat());
      assert.equal(await codeOf(read()), EXHAUSTED);
      stream[finish]();
      await ended;
      assert.equal(limit().inFlight, 0);
    }
  });

  it('ends waiting calls with UNAVAILABLE on close, and sends none of them', async () => {
    const limits = [{ type: 'concurrency', limit: 2, maxWait: '9s' }, queue];
    const { read, client, clock, arrivals, limit } = await limited({ limits });
    await read();
    const waiting = [read(), read(), read()].map(codeOf);
    client.close();
    assert.deepEqual(await Promise.all(waiting), [UNAVAILABLE, UNAVAILABLE, UNAVAILABLE]);
    await until(() => clock.timers === 0);
    assert.deepEqual([arrivals.length, limit().waiting], [1, 0]);
  });

  it('keeps its count and its calls in flight across updateConfig', async () => {
    const slots = { type: 'concurrency', limit: 1 };
    const bucket = { type: 'tokenBucket', rate: 0.1, burst: 2 };
    const { read, behave, arrivals, update } = await limited({ limits: [slots, bucket] });
    behave(hang);
    const held = read();
    await until(() => arrivals.length === 1);
    update({ limits: [{ ...bucket, rate: 0.2 }, slots] });
    assert.match((await failure(read())).details, /concurrency/);
    behave(echo);
    arrivals[0].echo();
    await held;
    await read();
    assert.match((await failure(read())).details, /tokenBucket/);
  });

  for (const [per, callOf] of [
    [{ metadata: 'x-user' }, (id) => [{}, metadataOf({ 'x-user': id })]],
    [{ cookie: 'sid' }, (id) => [{}, metadataOf({ cookie: `a=b; sid=${id}` })]],
    [{ field: 'user.id' }, (id) => [{ user: { id } }]],
  ] as const) {
    it(`counts per ${Object.keys(per)[0]}, and shows no value of it`, async () => {
      const limits = [{ ...onePerSecond, per, overrides: { 'secret-b': 2 } }];
      const { client, channel, events } = await limited({ limits });
      const send = (id: string) => unary(client, 'Read', ...(callOf(id) as [object]));
      const ids = ['secret-a', 'secret-a', 'secret-b', 'secret-b', 'secret-b', '', ''];
      const codes = await Promise.all(ids.map((id) => codeOf(send(id))));
      assert.deepEqual(codes, [OK, EXHAUSTED, OK, OK, EXHAUSTED, OK, OK]);
      const { details } = await failure(send('secret-a'));
      assert.doesNotMatch(JSON.stringify([details, channel.snapshot(), events]), /secret/);
    });
  }

  it('holds one method back while a related one is busy', async () => {
    const { addresses, behave, arrivals } = await startServers(1);
    const related = {
      type: 'related',
      method: 'ribbon.test.Echo/Write',
      limit: 1,
      metric: 'concurrency',
    };
    const config = configOf({ listOfServers: addresses });
    const name = [{ service: 'ribbon.test.Echo', method: 'Read' }];
    config.methodConfig.push({ name, ribbon: { limits: [related] } });
    const { client } = await connect(config);
    behave((arrival) => arrival.method === 'Read' && arrival.echo());
    const write = unary(client, 'Write');
    assert.match(
      (await failure(unary(client, 'Read'))).details,
      /Echo\/Write has reached 1 in flight/,
    );
    await until(() => arrivals.length === 1);
    arrivals[0].echo();
    await write;
    await Promise.all([unary(client, 'Read'), unary(client, 'Read')]);
  });

  it('keeps the process alive for a waiting call, but not for an idle channel', async () => {
    const { addresses } = await startServers(1);
    const output = await runNode([require.resolve('./support/waiting-program'), addresses[0]]);
    assert.equal(output, 'first\nsecond\n');
  });
});

describe('a breaker on a channel', () => {
  const breakers = [{ strategy: 'errorCount', threshold: 0, minCalls: 1, name: 'guard' }];

  it('opens, spends nothing of a limit while open, and closes after its probe', async () => {
    const limits = [{ type: 'fixedWindow', limit: 2, window: '60s' }];
    const { read, behave, arrivals, clock, events, channel } = await limited({ breakers, limits });
    behave((arrival) => arrival.fail(status.INTERNAL));
    await failure(read());
    const { failures } = channel.snapshot().instances[0];
    const errors = await Promise.all([read(), read(), read()].map(failure));
    assert.deepEqual(
      errors.map(({ code }) => code),
      [UNAVAILABLE, UNAVAILABLE, UNAVAILABLE],
    );
    assert.match(errors[0].details, /^Call refused by breaker "guard": .* Try again in 10000 ms$/);
    assert.deepEqual(errors[0].metadata.get('grpc-retry-pushback-ms'), ['10000']);
    assert.deepEqual([arrivals.length, channel.snapshot().instances[0].failures], [1, failures]);
    assert.deepEqual(channel.snapshot().breakers, [
      { name: 'guard', strategy: 'errorCount', state: 'open', refused: 3 },
    ]);
    behave(echo);
    clock.advance(10_000);
    await read();
    const states = () => events.flatMap((event) => (event.type === 'breaker' ? event.state : []));
    await until(() => states().length === 3);
    assert.deepEqual(states(), ['open', 'halfOpen', 'closed']);
  });

  it("sees a call's result after its retries", async () => {
    const { read, servers, route, breaker } = await limited({ breakers }, 2);
    servers[0].behaviour = unavailable;
    await read();
    assert.deepEqual([route(), breaker().state], ['AB', 'closed']);
  });

  it("counts the five codes of a failing service, and no application's error", async () => {
    const policy = { breakers, maxAutoRetriesNextServer: 0 };
    const { read, behave, breaker, update } = await limited(policy);
    const counted: string[] = [];
    for (let code = status.CANCELLED; code <= status.UNAUTHENTICATED; code++) {
      update({});
      update(policy);
      behave((arrival) => arrival.fail(code));
      await failure(read());
      if (breaker().state === 'open') counted.push(status[code]);
    }
    assert.deepEqual(counted, [
      'UNKNOWN',
      'DEADLINE_EXCEEDED',
      'INTERNAL',
      'UNAVAILABLE',
      'DATA_LOSS',
    ]);
  });
});
