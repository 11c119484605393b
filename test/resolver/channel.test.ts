import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as grpc from '@grpc/grpc-js';
import { systemClock } from '../../src/support/clock';
import { configOf, connect, createClient } from '../support/client';
import { failure, unary } from '../support/echo';
import { echo, hang, startServers } from '../support/servers';
import { until } from '../support/until';
import { startRegistry, temporaryFolder } from './registry';
import { consulInstance, eurekaApplication, eurekaInstance } from './replies';

const listed = (channel: any) =>
  channel
    .snapshot()
    .instances.map((instance: any) => instance.address)
    .join();
const servedBy = async (client: any) => (await unary(client, 'Write')).server;
const consulEntry = (port: number) => consulInstance('127.0.0.1', { Port: port });

describe('a channel on a source', () => {
  it('reaches a server by host name', async () => {
    const { servers } = await startServers(1);
    const address = `localhost:${servers[0].port}`;
    const { client, channel } = await connect(configOf({ listOfServers: address }));
    assert.deepEqual([await servedBy(client), listed(channel)], ['A', address]);
  });

  it("fails calls with the source's reason until there is a list", async () => {
    const { servers } = await startServers(1);
    const registry = await startRegistry(({ refuse }) => refuse(403));
    const discovery = { type: 'consul', url: registry.url, token: 'hunter2' };
    const { client, channel, clock, states, events } = createClient(configOf({ discovery }));
    const error = await failure(unary(client, 'Write'));
    assert.equal(error.code, grpc.status.UNAVAILABLE);
    assert.match(error.details, /consul discovery for echo: .* HTTP 403/);

    registry.handle = ({ reply }) => reply([consulEntry(servers[0].port)]);
    clock.advance(1000);
    await until(() => states()[0] === 'ready');
    assert.equal(await servedBy(client), 'A');
    assert.doesNotMatch(JSON.stringify([error, events, channel.snapshot()]), /hunter2/);
  });

  it('keeps serving while its registry is down', async () => {
    const { servers } = await startServers(1);
    const instance = eurekaInstance('127.0.0.1', { metadata: { gRPC_port: `${servers[0].port}` } });
    const registry = await startRegistry(({ reply }) => reply(eurekaApplication([instance])));
    const discovery = { type: 'eureka', url: registry.url };
    const { client, clock, warnings } = await connect(configOf({ discovery }));
    registry.handle = ({ response }) => response.destroy();
    clock.advance(30_000);
    await until(() => warnings().length === 1);
    assert.equal(await servedBy(client), 'A');
  });

  it('lets a removed instance finish its calls', async () => {
    const { servers, addresses, arrivals } = await startServers(2);
    let list = [addresses[0]];
    const config = configOf({ serverListRefreshInterval: '1s' });
    const { client, channel, clock, states } = await connect(config, { discover: () => list });
    servers[0].behaviour = hang;
    const inFlight = unary(client, 'Write');
    await until(() => arrivals.length === 1);
    list = [addresses[1]];
    clock.advance(1000);
    await until(() => listed(channel) === addresses[1] && states()[0] === 'ready');
    assert.equal(await servedBy(client), 'B');
    echo(arrivals[0]);
    assert.equal((await inFlight).server, 'A');
  });

  it('changes source through updateConfig, keeping connections and ending the old source', async () => {
    const { servers, addresses, arrivals } = await startServers(2);
    const registry = await startRegistry();
    const path = join(temporaryFolder(), 'servers.json');
    writeFileSync(path, JSON.stringify([addresses[1]]));
    const { client, channel, states } = await connect(configOf({ listOfServers: [addresses[0]] }));
    await servedBy(client);

    channel.updateConfig(configOf({ discovery: { type: 'consul', url: registry.url } }));
    await until(() => registry.requests.length === 1);
    assert.equal(await servedBy(client), 'A');
    assert.equal(arrivals[1].call.getPeer(), arrivals[0].call.getPeer());

    channel.updateConfig(configOf({ discovery: { type: 'file', path } }));
    await until(() => listed(channel) === servers[1].address && states()[0] === 'ready');
    assert.equal(await servedBy(client), 'B');
    await until(() => registry.sockets === 0);
  });

  it('stops its source while idle, starts it again, and stops it on close', async () => {
    const { addresses } = await startServers(1);
    const signals: AbortSignal[] = [];
    async function* discover(_: string, { signal }: { signal: AbortSignal }) {
      signals.push(signal);
      yield addresses;
      await new Promise(() => {});
    }
    // grpc-js keeps the idle timer, on the system's clock.
    const channelOptions = { 'grpc.client_idle_timeout_ms': 1000 };
    const { client } = createClient(configOf({}), { discover, channelOptions, clock: systemClock });
    await until(() => signals[0]?.aborted);
    assert.equal(await servedBy(client), 'A');
    assert.equal(signals.length, 2);
    client.close();
    await until(() => signals[1].aborted);
  });
});
