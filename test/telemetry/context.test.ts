import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Metadata } from '@grpc/grpc-js';
import { context, propagation, ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { Telemetry } from '../../src/interceptors/telemetry';
import { configOf, connect, createClient } from '../support/client';
import { metadataOf, unary } from '../support/echo';
import { startServers } from '../support/servers';
import { until } from '../support/until';
import { idOf, parentOf, registerTracing } from './sdk';

const activeName = () => (trace.getActiveSpan() as any)?.name;

async function setUp(policy = {}) {
  const fleet = await startServers(1);
  return { ...fleet, ...(await connect(configOf({ listOfServers: fleet.addresses }, policy))) };
}

describe("the caller's context", () => {
  it('is the parent of a call and is active in its callback, behind other callers', async () => {
    const { tracer, spans, calls } = registerTracing();
    const limits = [{ type: 'concurrency', limit: 1, maxWait: '1s' }];
    const { client } = await tracer.startActiveSpan('start-up', () => setUp({ limits }));
    const call = () => new Promise((resolve) => client.Read({}, () => resolve(activeName())));
    const seen = await Promise.all([
      tracer.startActiveSpan('one', call),
      call(),
      tracer.startActiveSpan('two', call),
    ]);
    assert.deepEqual(seen, ['one', undefined, 'two']);
    assert.deepEqual(
      calls().map((child) => spans.find((span) => idOf(span) === parentOf(child))?.name),
      ['one', undefined, 'two'],
    );
  });

  it('is active in every event of a stream that a timer let through', async () => {
    const { tracer } = registerTracing();
    const limits = [{ type: 'tokenBucket', rate: 1, initialTokens: 0, maxWait: '1s' }];
    const { client, clock } = await setUp({ limits });
    const seen = new Set<string>();
    const note = (event: string) => () => seen.add(`${event} in ${activeName()}`);
    const events = ['metadata', 'data', 'drain', 'finish', 'status', 'end'];
    const stream = tracer.startActiveSpan('caller', () => {
      const chat = client.Chat();
      for (const event of events) chat.on(event, note(event));
      while (chat.write({}, note('written')));
      return chat.once('drain', () => chat.end());
    });
    tracer.startActiveSpan('stranger', () => clock.advance(1000));
    await once(stream, 'close');
    assert.deepEqual(seen, new Set([...events, 'written'].map((event) => `${event} in caller`)));
  });

  it('is active in the write callbacks of a stream that waited for a connection', async () => {
    const { tracer } = registerTracing();
    const { addresses } = await startServers(1);
    const config = configOf({ listOfServers: addresses });
    const { client } = tracer.startActiveSpan('start-up', () => createClient(config));
    const seen: string[] = [];
    await new Promise((resolve) =>
      tracer.startActiveSpan('caller', () => {
        const upload = client.Upload(resolve);
        for (const id of ['1', '2']) upload.write({ id }, () => seen.push(activeName()));
        upload.end();
      }),
    );
    assert.deepEqual(seen, ['caller', 'caller']);
  });

  it('is active in the callback of a call that timed out', async () => {
    const { tracer } = registerTracing();
    const { client, clock, arrivals, behave } = await setUp({ readTimeout: '60s' });
    behave(() => {});
    const seen = new Promise((resolve) =>
      tracer.startActiveSpan('caller', () => client.Write({}, () => resolve(activeName()))),
    );
    await until(() => arrivals.length === 1);
    clock.advance(60_000);
    assert.equal(await seen, 'caller');
  });

  it('reaches the server, baggage and all, when there is no tracer', async () => {
    registerTracing();
    trace.disable();
    const { client, arrivals } = await setUp();
    const remote = { traceId: 'a'.repeat(32), spanId: 'b'.repeat(16), traceFlags: 1 };
    const baggage = propagation.createBaggage({ tenant: { value: 'café' } });
    const caller = propagation.setBaggage(trace.setSpanContext(ROOT_CONTEXT, remote), baggage);
    await context.with(caller, () => unary(client, 'Read'));

    const headers = arrivals[0].call.metadata.getMap();
    assert.equal(headers.traceparent, `00-${remote.traceId}-${remote.spanId}-01`);
    assert.equal(headers.baggage, 'tenant=caf%C3%A9');
  });

  it("replaces a forwarded header, and leaves the caller's Metadata alone", async () => {
    const { attempts } = registerTracing();
    const { client, arrivals } = await setUp();
    const metadata = metadataOf({ traceparent: 'stale' });
    await unary(client, 'Read', {}, metadata);
    const { traceId, spanId } = attempts()[0].spanContext();
    assert.deepEqual(arrivals[0].call.metadata.get('traceparent'), [`00-${traceId}-${spanId}-01`]);
    assert.deepEqual(metadata.getMap(), { traceparent: 'stale' });
  });

  it('does not fail a call when a propagator writes a header that gRPC forbids', async () => {
    propagation.setGlobalPropagator({
      inject(_, carrier, setter) {
        setter.set(carrier, 'ctx-name', 'café');
        setter.set(carrier, 'ctx-id', '7');
      },
      extract: (given) => given,
      fields: () => [],
    });
    registerTracing();
    const { client, arrivals } = await setUp();
    await unary(client, 'Read');
    const headers = arrivals[0].call.metadata.getMap();
    assert.deepEqual([headers['ctx-name'], headers['ctx-id']], [undefined, '7']);
  });
});

describe('the telemetry stage without an SDK', () => {
  it('passes a call on untouched', () => {
    const telemetry = new Telemetry('ribbon:///echo', {}, {} as any, () => assert.fail());
    const passed: unknown[] = [];
    const stage = telemetry.interceptor({} as any)((call) => passed.push(call));
    const call: any = Object.freeze({ metadata: new Metadata() });
    stage(call);
    assert.deepEqual([passed, call.metadata.getMap()], [[call], {}]);
  });
});
