import assert from 'node:assert/strict';
import { once } from 'node:events';
import * as grpc from '@grpc/grpc-js';
import { ConfigError, createChannel, register, RibbonChannel, wrapChannel } from '../../src';
import { afterTest } from '../support/cleanup';
import { configOf, insecure } from '../support/client';
import { answers, runNextWait, tally } from '../support/driving';
import { Echo, failure, unary } from '../support/echo';
import { ManualClock } from '../support/manual-clock';
import { hang, startServers, unavailable } from '../support/servers';
import { collect } from '../support/streams';
import { until } from '../support/until';

const services = [Echo.service];
const AABB = { maxAutoRetries: 1, retryBackoff: { initial: 0 } };

function clientOn(channel) {
  afterTest(() => channel.close());
  return new Echo('unused', insecure, { channelOverride: channel });
}

function plainChannel(target, config) {
  register();
  return new grpc.Channel(target, insecure, { 'grpc.service_config': JSON.stringify(config) });
}

describe('createChannel', () => {
  it('needs the services', () => {
    assert.throws(() => createChannel('127.0.0.1:1', insecure, {}, {} as any), /options.services/);
    assert.throws(
      () => createChannel('127.0.0.1:1', insecure, {}, { services: [{}] }),
      /has no methods/,
    );
  });

  it('treats a method that it was not told of as a non-idempotent stream, with one warning', async () => {
    const { addresses, behave, route } = await startServers(2);
    behave(unavailable);
    const warnings: string[] = [];
    const onEvent = (event) => event.type === 'warning' && warnings.push(event.message);
    const options = { services: [{ Write: Echo.service.Write }], onEvent };
    const client = clientOn(
      createChannel('ribbon:///echo', insecure, configOf({ listOfServers: addresses }), options),
    );
    await answers(client, 2);
    assert.deepEqual([route().length, warnings.length], [2, 1]);
  });
});

describe('wrapChannel', () => {
  const policy = (ribbon) => ({ methodConfig: [{ name: [{}], ribbon }] });
  const foreign = (addresses) =>
    plainChannel(`ipv4:${addresses.join()}`, { loadBalancingConfig: [{ round_robin: {} }] });

  it('retries only idempotent calls over another balancer', async () => {
    const { addresses, behave, route } = await startServers(2);
    behave(unavailable);
    const client = clientOn(wrapChannel(foreign(addresses), policy(AABB), { services }));
    await failure(unary(client, 'Read', { id: 'read' }));
    await failure(unary(client, 'Write', { id: 'write' }));
    assert.deepEqual([route('read').length, route('write').length], [4, 1]);
  });

  it('times attempts from when the other balancer has connected', async () => {
    const { addresses, behave, arrivals } = await startServers(1);
    behave(hang);
    const clock = new ManualClock();
    const client = clientOn(
      wrapChannel(foreign(addresses), policy({ readTimeout: '30s' }), { services, clock }),
    );
    const failed = failure(unary(client, 'Write'));
    clock.advance(1000);
    await until(() => arrivals.length);
    assert.ok(Number.isFinite(+arrivals[0].call.getDeadline()));
    clock.advance(29_000);
    assert.equal(await runNextWait(clock), 1000);
    assert.match((await failed).details, /readTimeout/);
  });

  it('never sends a call that is cancelled in the tick in which it was made', async () => {
    const { addresses, route } = await startServers(1);
    const client = clientOn(wrapChannel(foreign(addresses), {}, { services }));
    await answers(client, 1);
    client.Write({ id: 'cancelled' }, () => {}).cancel();
    await answers(client, 2);
    assert.equal(route('cancelled'), '');
  });

  it('refuses what it cannot do', () => {
    const channel = foreign(['127.0.0.1:1']);
    afterTest(() => channel.close());
    assert.throws(() => wrapChannel(channel, configOf({}), { services }), /not ribbon/);
    assert.throws(
      () => wrapChannel(channel, { healthCheckConfig: { serviceName: '' } }, { services }),
      /not ribbon/,
    );
    const methodConfig = [{ name: [{}], hedgingPolicy: { maxAttempts: 2 } }];
    const hedged = plainChannel('127.0.0.1:1', { methodConfig });
    afterTest(() => hedged.close());
    assert.throws(() => wrapChannel(hedged, {}, { services }), /hedgingPolicy/);
  });

  it('refuses a channel whose own config grpc-js has misread', () => {
    for (const [config, problem] of [
      [{ methodConfig: [{ name: [{}], timeout: '0.5s' }] }, /nanoseconds/],
      [{ loadBalancingPolicy: 'ribbon' }, /use loadBalancingConfig/],
    ] as const) {
      const channel = plainChannel('127.0.0.1:1', config);
      afterTest(() => channel.close());
      assert.throws(() => wrapChannel(channel, {}, { services }), problem);
    }
  });

  for (const scheme of ['ribbon', 'ipv4']) {
    it(`chooses instances over our own balancer behind ${scheme}:`, async () => {
      const { addresses, behave, route } = await startServers(3);
      const inner =
        scheme === 'ribbon'
          ? plainChannel('ribbon:///echo', {
              loadBalancingConfig: [{ ribbon: { listOfServers: addresses } }],
            })
          : plainChannel(`ipv4:${addresses.join()}`, { loadBalancingConfig: [{ ribbon: {} }] });
      await unary(clientOn(inner), 'Read');
      const channel = wrapChannel(inner, policy(AABB), { services });
      assert.ok(channel instanceof RibbonChannel);
      assert.equal(channel.snapshot().instances.length, 3);
      behave(unavailable);
      await failure(unary(clientOn(channel), 'Read', { id: 'x' }));
      assert.match(route('x'), /^(.)\1(?!\1)(.)\2$/);
    });
  }
});

describe('register()', () => {
  const balanced = (block, rest = {}) => ({ loadBalancingConfig: [{ ribbon: block }], ...rest });

  it('lets rules count calls and eject instances on a plain channel', async () => {
    const { addresses, servers } = await startServers(2);
    const client = clientOn(
      plainChannel(
        'ribbon:///echo',
        balanced({ rule: 'BestAvailableRule', listOfServers: addresses }),
      ),
    );
    servers[0].behaviour = hang;
    for (const _ of [1, 2]) client.Read({}, () => {});
    await until(() => servers[0].arrivals.length === 1 && servers[1].arrivals.length === 1);
    await until(
      async () =>
        (await unary(client, 'Read', {}, { deadline: Date.now() + 500 }).catch(() => ({}))).server,
    );
    assert.equal(await answers(client, 4), 'BBBB');
    servers[0].behaviour = unavailable;
    for (const arrival of servers[0].arrivals) arrival.echo();
    await until(async () => (await answers(client, 1)) === '!');
    assert.deepEqual(tally(await answers(client, 12)), { '!': 2, B: 10 });
  });

  for (const rule of ['AdaptiveRule', 'LeastConnectionsRule']) {
    it(`counts a burst from its picks under ${rule}`, async () => {
      const { addresses, behave, arrivals, route } = await startServers(3);
      const client = clientOn(
        plainChannel('ribbon:///echo', balanced({ rule, listOfServers: addresses })),
      );
      await until(async () => (await answers(client, 1), new Set(route()).size === 3));
      const before = arrivals.length;
      behave(hang);
      for (const count of [1, 2, 60]) {
        for (let made = arrivals.length - before; made < count; made++) client.Read({}, () => {});
        await until(() => arrivals.length === before + count);
      }
      const counts = Object.values(tally(route().slice(before)));
      assert.ok(Math.min(...counts) >= 10 && counts.length === 3, counts.join());
    });
  }

  it('is not turned away from an instance by an open stream', async () => {
    const { addresses, behave, arrivals } = await startServers(2);
    const client = clientOn(plainChannel('ribbon:///echo', balanced({ listOfServers: addresses })));
    behave((arrival) => arrival.method === 'Read' && arrival.echo());
    collect(client.Watch({}));
    await until(() => arrivals.length);
    await until(async () => (await answers(client, 1)) === arrivals[0].server.name, 3000);
  });

  it('warns of a timeout that grpc-js misreads behind its own resolver', async () => {
    const methodConfig = [{ name: [{}], timeout: '0.5s' }];
    const warned = once(process, 'warning');
    const channel = plainChannel('ipv4:127.0.0.1:1', balanced({}, { methodConfig }));
    afterTest(() => channel.close());
    channel.getConnectivityState(true);
    assert.match((await warned)[0].message, /fraction of a second/);
  });

  it('hands grpc-js a timeout that it reads right', async () => {
    const { addresses, arrivals } = await startServers(1);
    const methodConfig = [{ name: [{}], timeout: '0.9s' }];
    const client = clientOn(
      plainChannel('ribbon:///echo', balanced({ listOfServers: addresses }, { methodConfig })),
    );
    await until(async () => (await answers(client, 1)) === 'A');
    assert.ok(Number.isFinite(+arrivals[0].call.getDeadline()));
  });

  it('rejects a bad config, and one that needs the interceptors', async () => {
    const listOfServers = ['127.0.0.1:1'];
    assert.throws(
      () => plainChannel('ribbon:///echo', balanced({ listOfServers, rule: 'RoundRobin' })),
      ConfigError,
    );
    assert.throws(
      () => plainChannel('ribbon:///echo', configOf({ listOfServers }, AABB)),
      ConfigError,
    );
    const client = clientOn(plainChannel('ipv4:127.0.0.1:1', balanced({ rule: 'Nope' })));
    assert.match((await failure(unary(client, 'Read'))).details, /Bad service config/);
  });
});
