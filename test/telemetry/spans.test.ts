import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Channel, status } from '@grpc/grpc-js';
import { SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { AlwaysOffSampler } from '@opentelemetry/sdk-trace-node';
import { wrapChannel } from '../../src';
import { afterTest } from '../support/cleanup';
import { configOf, connect, createClient, insecure } from '../support/client';
import { Echo, failure, metadataOf, unary } from '../support/echo';
import { hang, startServers, unavailable } from '../support/servers';
import { until } from '../support/until';
import { startProxy } from '../support/driving';
import { createTracing, idOf, parentOf, registerTracing } from './sdk';

const headerOf = (arrival: any) => String(arrival.call.metadata.get('traceparent'));
const eventsOf = (span: any) => span.events.map((event: any) => [event.name, event.attributes]);

async function setUp(policy = {}, options = {}) {
  const fleet = await startServers(2);
  const listOfServers = fleet.addresses.map((address) => ({ address, zone: 'east' }));
  const config = configOf({ listOfServers, rule: 'RoundRobinRule' }, policy);
  return { ...fleet, ...(await connect(config, options)) };
}

describe('spans', () => {
  it('describe a call and its attempt', async () => {
    const { spans } = registerTracing();
    const { client, arrivals } = await setUp();
    await unary(client, 'Read');

    const [call, attempt] = spans;
    const shared = {
      'rpc.system.name': 'grpc',
      'rpc.method': 'ribbon.test.Echo/Read',
      'rpc.status_code': 'OK',
      'server.address': 'ribbon:///echo',
      'network.peer.address': '127.0.0.1',
      'network.peer.port': arrivals[0].server.port,
      'ribbon.instance': arrivals[0].server.address,
      'ribbon.zone': 'east',
      'ribbon.rule': 'RoundRobinRule',
    };
    assert.deepEqual(
      spans.map(({ name, kind, ended, status }) => [name, kind, ended, status.code]),
      [
        ['ribbon.test.Echo/Read', SpanKind.CLIENT, true, SpanStatusCode.UNSET],
        ['ribbon.test.Echo/Read attempt', SpanKind.CLIENT, true, SpanStatusCode.UNSET],
      ],
    );
    const { name, version } = require('grpc-ribbon/package.json');
    assert.deepEqual(
      [call.instrumentationScope.name, call.instrumentationScope.version],
      [name, version],
    );
    assert.deepEqual(call.attributes, shared);
    assert.deepEqual(attempt.attributes, {
      ...shared,
      'ribbon.attempt': 1,
      'ribbon.attempt.kind': 'first',
    });
  });

  it('give each server the context of its attempt, also when a timer starts it', async () => {
    const { calls, attempts } = registerTracing();
    const { client, clock, arrivals, behave } = await setUp({ maxAutoRetries: 1 });
    behave(unavailable);
    const failed = failure(unary(client, 'Read'));
    for (const backoffs of [1, 2]) {
      await until(() => calls()[0].events.length === backoffs);
      clock.advance(100);
    }
    await failed;

    const [call] = calls();
    assert.deepEqual(
      attempts().map(({ attributes }) => attributes['ribbon.attempt.kind']),
      ['first', 'same_instance', 'next_server', 'same_instance'],
    );
    for (const [index, attempt] of attempts().entries()) {
      assert.equal(parentOf(attempt), idOf(call));
      assert.equal(attempt.attributes['ribbon.attempt'], index + 1);
      assert.equal(attempt.attributes['ribbon.instance'], arrivals[index].server.address);
      const { traceId } = call.spanContext();
      assert.equal(headerOf(arrivals[index]), `00-${traceId}-${idOf(attempt)}-01`);
    }
    assert.equal(call.attributes['ribbon.instance'], arrivals[3].server.address);
    assert.equal(call.attributes['error.type'], 'UNAVAILABLE');
    assert.deepEqual(
      call.events.map(({ name }) => name),
      ['ribbon.backoff', 'ribbon.backoff', 'ribbon.not_retried'],
    );
  });

  it('mark a read timeout on the attempt, and not on a call that then succeeds', async () => {
    const { calls, attempts } = registerTracing();
    const { client, clock, arrivals, behave } = await setUp({ readTimeout: '60s' });
    behave((arrival) => arrivals.length > 1 && arrival.echo());
    const reply = unary(client, 'Read');
    await until(() => arrivals.length === 1);
    clock.advance(60_000);
    await reply;

    assert.equal(attempts()[0].attributes['ribbon.attempt.ended_by'], 'read_timeout');
    assert.deepEqual(attempts()[0].status, {
      code: SpanStatusCode.ERROR,
      message: 'DEADLINE_EXCEEDED (read_timeout)',
    });
    assert.equal(calls()[0].status.code, SpanStatusCode.UNSET);
  });

  it('end when no connection comes up', async () => {
    const { spans, calls } = registerTracing();
    const mute = await startProxy();
    const { client, clock } = createClient(configOf({ listOfServers: [mute.address] }));
    const failed = failure(unary(client, 'Read'));
    await until(() => mute.accepted === 1);
    clock.advance(2000);
    await failed;
    assert.ok(spans.every((span) => span.ended && !('ribbon.instance' in span.attributes)));
    assert.equal(calls()[0].attributes['rpc.status_code'], 'UNAVAILABLE');
  });

  for (const winner of [0, 1]) {
    it(`name attempt ${winner + 1} when it wins a hedge, and see no error in the other`, async () => {
      const { spans, calls, attempts } = registerTracing();
      const { client, clock, arrivals, behave } = await setUp({ hedge: { delay: 10 } });
      behave(hang);
      const reply = unary(client, 'Read');
      await until(() => arrivals.length === 1);
      clock.advance(10);
      await until(() => arrivals.length === 2);
      arrivals[winner].echo();
      await reply;

      assert.equal(attempts()[1].attributes['ribbon.attempt.kind'], 'hedge');
      assert.equal(attempts()[1 - winner].attributes['ribbon.attempt.ended_by'], 'abandoned');
      assert.equal(calls()[0].attributes['ribbon.instance'], arrivals[winner].server.address);
      assert.ok(spans.every((span) => span.ended && span.status.code === SpanStatusCode.UNSET));
    });
  }

  it('record waits and refusals, and keep a queued call in its own trace', async () => {
    const { calls, attempts } = registerTracing();
    const limit = { type: 'tokenBucket', name: 'quota', rate: 1, maxWait: '1s' };
    const { client, clock } = await setUp({ limits: [limit] });
    await unary(client, 'Read');
    const queued = unary(client, 'Read');
    await failure(unary(client, 'Read'));
    clock.advance(1000);
    await queued;

    assert.deepEqual(calls().map(eventsOf), [
      [],
      [['ribbon.waited', { 'ribbon.limit': 'quota', 'ribbon.wait': 1 }]],
      [['ribbon.refused', { 'ribbon.limit': 'quota' }]],
    ]);
    assert.deepEqual(attempts().map(parentOf), calls().slice(0, 2).map(idOf));
  });

  it("hold neither a server's details nor the value of a call key", async () => {
    const { spans } = registerTracing();
    const limit = { type: 'tokenBucket', rate: 1, per: { metadata: 'x-user' } };
    const { client, behave } = await setUp({ limits: [limit] });
    behave((arrival) => arrival.fail(status.UNAVAILABLE, 'no shard for user-4711'));
    const call = () => failure(unary(client, 'Read', {}, metadataOf({ 'x-user': 'user-4711' })));
    assert.match((await call()).details, /user-4711/);
    assert.equal((await call()).code, status.RESOURCE_EXHAUSTED);

    const recorded = spans.map((span) => [span.attributes, span.events, span.status]);
    assert.equal(recorded.length, 4);
    assert.doesNotMatch(JSON.stringify(recorded), /user-4711/);
  });

  for (const method of ['Read', 'Watch', 'Upload', 'Chat']) {
    it(`end when ${method} is cancelled`, async () => {
      const { spans } = registerTracing();
      const { client, arrivals, behave } = await setUp();
      behave(hang);
      const args = { Read: [{}, () => {}], Watch: [{}], Upload: [() => {}], Chat: [] }[method]!;
      const call = client[method](...args).on('error', () => {});
      await until(() => arrivals.length === 1);
      assert.ok(spans.every((span) => !span.ended));
      call.cancel();
      await once(call, 'status').catch(() => {});
      assert.deepEqual(
        spans.map((span) => span.ended && span.attributes['rpc.status_code']),
        ['CANCELLED', 'CANCELLED'],
      );
    });
  }

  it('cover a call that fails before any attempt', async () => {
    const { spans } = registerTracing();
    const { client } = await setUp();
    await failure(unary(client, 'Read', {}, { deadline: Date.now() - 1 }));
    await failure(unary(client, 'Read', {}, metadataOf({ connection: 'keep-alive' })));
    assert.deepEqual(
      spans.map((span) => span.ended && span.attributes['rpc.status_code']),
      ['DEADLINE_EXCEEDED', 'INTERNAL'],
    );
  });

  it("go under the caller's span with callSpan: false, as do the events", async () => {
    const { tracer, spans } = registerTracing();
    const { client, behave } = await setUp({}, { callSpan: false });
    behave(unavailable);
    await tracer.startActiveSpan('caller', () => failure(unary(client, 'Read')));

    const [caller, ...rest] = spans;
    assert.deepEqual(rest.map(parentOf), [idOf(caller), idOf(caller)]);
    assert.deepEqual([caller.ended, caller.attributes], [false, {}]);
    assert.equal(caller.events[0].name, 'ribbon.not_retried');
  });

  it('name the peer over a balancer that is not ours', async () => {
    const { spans } = registerTracing();
    const { addresses } = await startServers(1);
    const inner = new Channel(`ipv4:${addresses[0]}`, insecure, {});
    const channelOverride = wrapChannel(inner, {}, { services: [Echo.service] });
    afterTest(() => channelOverride.close());
    await unary(new Echo('', insecure, { channelOverride }), 'Read');
    assert.deepEqual(
      spans.map((span) => span.attributes['ribbon.instance']),
      [addresses[0], addresses[0]],
    );
  });

  it('begin once an SDK is registered, however late', async () => {
    const { client, arrivals } = await setUp();
    await unary(client, 'Read');
    const { spans } = registerTracing();
    await unary(client, 'Read');
    assert.equal(headerOf(arrivals[0]), '');
    assert.equal(spans.length, 2);
    assert.match(headerOf(arrivals[1]), new RegExp(idOf(spans[1])));
  });

  it('go to options.tracerProvider rather than the global one', async () => {
    const global = registerTracing();
    const own = createTracing();
    const { client } = await setUp({}, { tracerProvider: own.provider });
    await unary(client, 'Read');
    assert.deepEqual([own.spans.length, global.spans.length], [2, 0]);
  });

  it('are not started for the attempts of an unsampled call, whose server is told so', async () => {
    let decisions = 0;
    registerTracing({ shouldSample: () => (decisions++, new AlwaysOffSampler().shouldSample()) });
    const { client, arrivals } = await setUp();
    await unary(client, 'Read');
    assert.equal(decisions, 1);
    assert.match(headerOf(arrivals[0]), /^00-\w{32}-\w{16}-00$/);
  });
});
