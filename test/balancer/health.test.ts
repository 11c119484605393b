import assert from 'node:assert/strict';
import { promisify } from 'node:util';
import { status } from '@grpc/grpc-js';
import { build } from 'esbuild';
import { writeFiles } from '../config/helpers';
import { configOf, connect, createClient } from '../support/client';
import { answers, inOrder, startProxy } from '../support/driving';
import { failure, unary } from '../support/echo';
import { healthService } from '../support/health';
import { fromRoot } from '../support/paths';
import { runNode } from '../support/run';
import { hang, startServers } from '../support/servers';
import { until } from '../support/until';

const checked = (listOfServers, serviceName = 'shop') =>
  configOf({ rule: 'First', listOfServers }, {}, { healthCheckConfig: { serviceName } });

async function setUp(count = 2) {
  const health = healthService();
  const fleet = await startServers(count, health);
  return { health, ...fleet, ...(await connect(checked(fleet.addresses), inOrder)) };
}

describe('health checks', () => {
  it('work in a program that is bundled into one file', async () => {
    const health = healthService();
    const { addresses } = await startServers(1, health);
    health.set('A', 'SERVICE_UNKNOWN');
    const contents = `
      const { createChannel } = require('./src');
      const insecure = require('@grpc/grpc-js').credentials.createInsecure();
      const config = ${JSON.stringify(configOf({ listOfServers: addresses }, {}, { healthCheckConfig: {} }))};
      const channel = createChannel('ribbon:///echo', insecure, config, { services: [] });
      setInterval(() => {
        const error = channel.snapshot().instances[0]?.error;
        if (error?.includes('status')) process.stdout.write(error, () => process.exit());
      }, 10);`;
    const [outfile] = writeFiles({ 'program.cjs': '' });
    await build({
      stdin: { contents, resolveDir: fromRoot() },
      bundle: true,
      platform: 'node',
      outfile,
    });
    assert.match(await runNode([outfile]), /its health status is SERVICE_UNKNOWN/);
  });

  it('drains an instance that stops serving, without touching its calls', async () => {
    const { health, client, servers, states, arrivals } = await setUp();
    assert.equal(health.watches[0].call.request.service, 'shop');
    servers[0].behaviour = hang;
    const call = unary(client, 'Write');
    await until(() => arrivals.length);
    health.set('A', 'NOT_SERVING');
    await until(() => states()[0] === 'unhealthy');
    assert.equal(await answers(client, 2), 'BB');
    arrivals[0].echo();
    assert.equal((await call).server, 'A');
    health.set('A', 'SERVING');
    await until(() => states()[0] === 'ready');
  });

  it('sends nothing to an instance before it has said that it serves', async () => {
    const health = healthService();
    const { addresses } = await startServers(2, health);
    health.set('A', undefined);
    const { client, clock, states } = createClient(checked(addresses), inOrder);
    await until(() => health.watches.length === 2 && states()[1] === 'ready');
    clock.advance(2000);
    assert.equal(await answers(client, 1), 'B');
    assert.equal(states()[0], 'unhealthy');
    health.set('A', 'SERVING');
    await until(() => states()[0] === 'ready');
  });

  it('counts a server without the service as healthy', async () => {
    const { addresses } = await startServers(1);
    const { client } = createClient(checked(addresses), inOrder);
    assert.equal(await answers(client, 1), 'A');
  });

  it('says so when no instance is serving', async () => {
    const { health, client, states } = await setUp(1);
    health.set('A', 'SERVICE_UNKNOWN');
    await until(() => states()[0] === 'unhealthy');
    assert.match(
      (await failure(unary(client, 'Read'))).details,
      /health status is SERVICE_UNKNOWN/,
    );
  });

  it('keeps an instance whose watch ends, if the next watch says that it serves', async () => {
    const { health, client, clock, states } = await setUp(1);
    const idle = clock.timers;
    health.watches[0].call.emit('error', { code: status.INTERNAL });
    await until(() => clock.timers > idle);
    assert.equal(await answers(client, 1), 'A');
    clock.advance(120);
    await until(() => health.watches.length === 2 && clock.timers === idle);
    clock.advance(1000);
    assert.deepEqual(states(), ['ready']);
  });

  for (const next of ['fails', 'stays silent']) {
    it(`drains an instance whose watch ends, if the next watch ${next}`, async () => {
      const { health, clock, states } = await setUp(1);
      health.set('A', undefined);
      const idle = clock.timers;
      health.watches[0].call.end();
      await until(() => clock.timers > idle);
      clock.advance(120);
      await until(() => health.watches.length === 2);
      if (next === 'fails') health.watches[1].call.emit('error', { code: status.INTERNAL });
      else clock.advance(1000);
      await until(() => states()[0] === 'unhealthy');
      health.set('A', 'SERVING');
      clock.advance(240);
      await until(() => states()[0] === 'ready');
    });
  }

  it("does not hold up a server's graceful shutdown, and watches it after a restart", async () => {
    const { health, servers, states } = await setUp(1);
    await promisify(servers[0].server.tryShutdown.bind(servers[0].server))();
    await servers[0].start();
    await until(() => health.watches.length === 2 && states()[0] === 'ready');
  });

  it('finds an unhealthy instance again after its connection went silent', async () => {
    const health = healthService();
    const { servers } = await startServers(1, health);
    const proxy = await startProxy(servers[0].port);
    health.set('A', 'NOT_SERVING');
    const { clock, states } = await connect(checked([proxy.address]), inOrder);
    proxy.silence();
    health.set('A', 'SERVING');
    clock.advance(30_000);
    await until(() => states()[0] === 'ready' && proxy.open === 1);
  });

  it('follows updateConfig', async () => {
    const { health, channel, addresses, states } = await setUp(1);
    health.set('A', 'NOT_SERVING');
    await until(() => states()[0] === 'unhealthy');
    channel.updateConfig(configOf({ listOfServers: addresses }));
    await until(() => states()[0] === 'ready' && health.watches[0].call.cancelled);
    channel.updateConfig(checked(addresses, 'other'));
    await until(() => states()[0] === 'unhealthy');
    assert.equal(health.watches[1].call.request.service, 'other');
  });
});
