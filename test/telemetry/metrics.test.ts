import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import type { status } from '@grpc/grpc-js';
import { metrics } from '@opentelemetry/api';
import { createInstruments } from '../../src/telemetry/instruments';
import { afterTest } from '../support/cleanup';
import { configOf, connect, createClient } from '../support/client';
import { failure, unary } from '../support/echo';
import { fromRoot } from '../support/paths';
import { hang, startServers, unavailable } from '../support/servers';
import { until } from '../support/until';
import { startProxy } from '../support/driving';
import { createMetrics, registerTracing, unregisterSdk } from './sdk';

const INSTANCE = 'ribbon.instance';

async function setUp(policy = {}, balancer = {}) {
  const fleet = await startServers(2);
  const sdk = createMetrics();
  const settings = { listOfServers: fleet.addresses, rule: 'RoundRobinRule', ...balancer };
  const config = configOf(settings, policy);
  const made = await connect(config, { meterProvider: sdk.meterProvider });
  return { ...fleet, ...sdk, ...made, config };
}

describe('metrics', () => {
  it('time a call and its attempts in seconds, and charge the instance that timed out', async () => {
    const { spans } = registerTracing();
    const { client, clock, arrivals, behave, points, by } = await setUp({ readTimeout: 6000 });
    behave(hang);
    const reply = unary(client, 'Read');
    for (const [index, milliseconds] of [6000, 30].entries()) {
      await until(() => arrivals.length > index);
      clock.advance(milliseconds);
    }
    arrivals[1].echo();
    await reply;

    const [call] = await points('rpc.client.call.duration');
    assert.deepEqual(call.attributes, {
      'rpc.system.name': 'grpc',
      'rpc.method': 'ribbon.test.Echo/Read',
      'server.address': 'ribbon:///echo',
      'rpc.status_code': 'OK',
    });
    const { boundaries, counts } = call.value.buckets;
    assert.deepEqual([call.value.sum, boundaries[counts.indexOf(1)]], [6.03, 7.5]);
    assert.deepEqual(await by('grpc.client.attempt.started', 'grpc.method', 'grpc.target'), {
      'ribbon.test.Echo/Read ribbon:///echo': 2,
    });
    const attempts = await by('grpc.client.attempt.duration', 'grpc.status');
    assert.deepEqual([attempts.DEADLINE_EXCEEDED.sum, attempts.OK.sum], [6, 0.03]);
    const slow = arrivals[0].server.address;
    assert.deepEqual(await by('ribbon.read_timeouts', INSTANCE), { [slow]: 1 });
    assert.deepEqual(await by('ribbon.retries', INSTANCE, 'ribbon.attempt.kind'), {
      [`${slow} next_server`]: 1,
    });
    assert.deepEqual(
      spans.map((span) => span.ended && span.attributes[INSTANCE]),
      [arrivals[1].server.address, slow, arrivals[1].server.address],
    );
  });

  it('count a status that gRPC does not define as UNKNOWN', async () => {
    const { client, behave, by } = await setUp();
    behave((arrival) => arrival.fail(99 as status));
    await failure(unary(client, 'Read'));
    assert.deepEqual(Object.keys(await by('rpc.client.call.duration', 'error.type')), ['UNKNOWN']);
  });

  it('count retries by kind, ejections, and instances by state', async () => {
    const policy = { maxAutoRetries: 2, retryBackoff: { initial: 0 } };
    const { client, clock, servers, by } = await setUp(policy);
    const sick = servers[0].address;
    servers[0].behaviour = unavailable;
    while (servers[0].arrivals.length === 0) {
      let done = false;
      void unary(client, 'Read').then(() => (done = true));
      await until(() => (clock.advance(0), done));
    }
    assert.deepEqual(await by('ribbon.retries', INSTANCE, 'ribbon.attempt.kind'), {
      [`${sick} same_instance`]: 2,
      [`${sick} next_server`]: 1,
    });
    assert.deepEqual(await by('ribbon.ejections', INSTANCE), { [sick]: 1 });
    assert.deepEqual(await by('ribbon.instances', 'ribbon.state'), { ready: 1, ejected: 1 });
  });

  it('charge a hedge to the slow instance', async () => {
    const { client, clock, arrivals, behave, by } = await setUp({ hedge: { delay: 10 } });
    behave((arrival) => arrivals.length > 1 && arrival.echo());
    const reply = unary(client, 'Read');
    await until(() => arrivals.length === 1);
    clock.advance(10);
    await reply;
    assert.deepEqual(await by('ribbon.hedges', INSTANCE), { [arrivals[0].server.address]: 1 });
    assert.deepEqual(await by('ribbon.retries', INSTANCE), {});
  });

  it('count retries that the budget denies, and no others', async () => {
    const { client, behave, by } = await setUp({ retryBudget: { ratio: 0, minPerSecond: 0 } });
    behave(unavailable);
    await failure(unary(client, 'Read'));
    await failure(unary(client, 'Write'));
    assert.deepEqual(await by('ribbon.retries_denied', 'grpc.target'), { 'ribbon:///echo': 1 });
  });

  it('count connect timeouts', async () => {
    const { meterProvider, by } = createMetrics();
    const mute = await startProxy();
    const { clock } = createClient(configOf({ listOfServers: [mute.address] }), { meterProvider });
    await until(() => mute.accepted === 1);
    clock.advance(2000);
    assert.deepEqual(await by('ribbon.connect_timeouts', INSTANCE), { [mute.address]: 1 });
  });

  it("follow a limit's queue and refusals", async () => {
    const limit = { type: 'tokenBucket', name: 'quota', rate: 2, burst: 1, maxWait: 500 };
    const { client, clock, by } = await setUp({ limits: [limit] });
    await unary(client, 'Read');
    const queued = unary(client, 'Read');
    await failure(unary(client, 'Read'));
    assert.deepEqual(await by('ribbon.limit.waiting', 'ribbon.limit'), { quota: 1 });
    clock.advance(500);
    await queued;
    assert.deepEqual(await by('ribbon.limit.waiting', 'ribbon.limit'), {});
    assert.deepEqual(await by('ribbon.limit.refusals', 'ribbon.limit'), { quota: 1 });
    const { quota } = await by('ribbon.limit.wait.duration', 'ribbon.limit');
    assert.deepEqual([quota.count, quota.sum], [1, 0.5]);
  });

  it("follow a breaker's state and refusals", async () => {
    const breakers = [{ name: 'fuse', strategy: 'errorRatio', threshold: 0.5, minCalls: 1 }];
    const { client, behave, by } = await setUp({ breakers });
    const state = () => by('ribbon.breaker.state', 'ribbon.breaker', 'ribbon.state');
    assert.deepEqual(await state(), { 'fuse closed': 1 });
    behave(unavailable);
    await failure(unary(client, 'Write'));
    await failure(unary(client, 'Write'));
    assert.deepEqual(await state(), { 'fuse open': 1 });
    assert.deepEqual(await by('ribbon.breaker.refusals', 'ribbon.breaker'), { fuse: 1 });
  });

  it('add up the channels to a target, and drop to 0 when they close', async () => {
    const { config, meterProvider, addresses, arrivals, behave, by, ...first } = await setUp();
    const clients = [first.client, (await connect(config, { meterProvider })).client];
    behave(hang);
    const replies = clients.flatMap((client) => [unary(client, 'Read'), unary(client, 'Read')]);
    await until(() => arrivals.length === 4);
    assert.deepEqual(await by('ribbon.active_calls', INSTANCE), {
      [addresses[0]]: 2,
      [addresses[1]]: 2,
    });
    assert.deepEqual(await by('ribbon.instances', 'ribbon.state'), { ready: 4 });

    for (const client of clients) client.close();
    for (const arrival of arrivals) arrival.echo();
    await Promise.all(replies);
    assert.deepEqual(await by('ribbon.active_calls', INSTANCE), {});
    assert.deepEqual(await by('ribbon.instances', 'ribbon.state'), {});
  });

  it('begin once an SDK is registered, however late', async () => {
    const { addresses } = await startServers(1);
    const { client } = await connect(configOf({ listOfServers: addresses }));
    await unary(client, 'Read');
    const { meterProvider, by } = createMetrics();
    metrics.setGlobalMeterProvider(meterProvider);
    afterTest(unregisterSdk);
    await unary(client, 'Read');
    assert.equal((await by('rpc.client.call.duration', 'rpc.status_code')).OK.count, 1);
    assert.deepEqual(await by('ribbon.instances', 'ribbon.state'), { ready: 1 });
  });

  it('are the ones that docs/metrics.md lists, with their types', () => {
    const made: string[] = [];
    const note = (type: string) => (name: string) => made.push(`${name} ${type}`);
    createInstruments({
      createCounter: note('counter'),
      createHistogram: note('histogram'),
      createObservableUpDownCounter: note('up-down counter'),
    } as any);
    const page = readFileSync(fromRoot('docs/metrics.md'), 'utf8');
    const rows = [...page.matchAll(/^\| `([\w.]+)` +\| ([a-z -]+?) +\|/gm)];
    assert.deepEqual(rows.map(([, name, type]) => `${name} ${type}`).toSorted(), made.toSorted());
  });
});
