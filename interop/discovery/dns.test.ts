import assert from 'node:assert/strict';
import dns, { Resolver } from 'node:dns/promises';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { replace, startFeed } from '../../test/resolver/feed';
import { afterTest } from '../../test/support/cleanup';
import { configOf, connect } from '../../test/support/client';
import { unary } from '../../test/support/echo';
import { TestServer, startServers } from '../../test/support/servers';
import { until } from '../../test/support/until';
import { freePorts, scratchFolder, startProgram } from '../support/programs';
import type { Program } from '../support/programs';
import { followUnderLoad } from './scenario';

const INTERVAL = 500;

/** Answers for `.test` from its own records alone. */
async function createDnsmasq() {
  const [port] = await freePorts(1);
  const address = `127.0.0.1:${port}`;
  const hostsFile = join(scratchFolder(), 'hosts');
  let program: Program | undefined;
  afterTest(() => program?.stop());
  const dnsmasq = {
    address,
    srvRecords: [] as string[],
    setHosts(...lines: string[]) {
      writeFileSync(hostsFile, ['127.0.0.1 ready.test', ...lines, ''].join('\n'));
      program?.process.kill('SIGHUP');
    },
    async start() {
      program = startProgram('dnsmasq', [
        ...'--no-daemon --conf-file=/dev/null --pid-file= --no-resolv --no-hosts'.split(' '),
        ...'--bind-interfaces --listen-address=127.0.0.1 --local=/test/'.split(' '),
        `--port=${port}`,
        `--addn-hosts=${hostsFile}`,
        ...dnsmasq.srvRecords.map((record) => `--srv-host=_grpc._tcp.stock.test,${record}`),
      ]);
      const resolver = new Resolver({ timeout: 200, tries: 1 });
      resolver.setServers([address]);
      await until(() => resolver.resolve4('ready.test').catch(() => false));
    },
    async stop() {
      await program?.stop();
      program = undefined;
    },
  };
  dnsmasq.setHosts();
  return dnsmasq;
}

class HostServer extends TestServer {
  override get address(): string {
    return `${this.name}:${this.port}`;
  }
}

/** Four servers on one port of 127.0.0.x, and a dnsmasq that lists them as stock.test. */
async function startARecordFleet() {
  const [port] = await freePorts(1);
  const servers = await Promise.all(
    [2, 3, 4, 5].map((host) => Object.assign(new HostServer(`127.0.0.${host}`), { port }).start()),
  );
  const dnsmasq = await createDnsmasq();
  await dnsmasq.start();
  async function list(listed: TestServer[]) {
    dnsmasq.setHosts(...listed.map(({ name }) => `${name} stock.test`));
    const resolver = new Resolver();
    resolver.setServers([dnsmasq.address]);
    const expected = listed.map(({ name }) => name).join();
    const found = () => resolver.resolve4('stock.test').catch(() => []);
    await until(async () => (await found()).toSorted().join() === expected);
  }
  return { port, servers, registry: { ...dnsmasq, list }, firstCallWithin: INTERVAL + 1000 };
}

describe('discovery through dnsmasq', () => {
  const srv = { type: 'dns', record: 'SRV', name: '_grpc._tcp.stock.test' };

  it('follows A records with no failed call', async () => {
    const { port, ...fleet } = await startARecordFleet();
    const discovery = { type: 'dns', port, servers: [fleet.registry.address] };
    const balancer = { discovery, serverListRefreshInterval: INTERVAL };
    await followUnderLoad({ ...fleet, balancer, target: 'ribbon:///stock.test' });
  });

  it('follows a plain host:port target with no failed call', async () => {
    const { port, ...fleet } = await startARecordFleet();
    // grpc-js uses the system's lookup, which only root could point at dnsmasq.
    const resolver = new Resolver({ timeout: 200, tries: 1 });
    resolver.setServers([fleet.registry.address]);
    replace(dns, 'lookup', async (name: string) =>
      (await resolver.resolve4(name)).map((address) => ({ address, family: 4 })),
    );
    const balancer = { serverListRefreshInterval: INTERVAL };
    await followUnderLoad({ ...fleet, balancer, target: `stock.test:${port}` });
  });

  it('follows SRV records with no failed call', async () => {
    const { servers } = await startServers(4);
    const dnsmasq = await createDnsmasq();
    dnsmasq.setHosts('127.0.0.1 host.test');
    // dnsmasq reads SRV records only when it starts.
    async function list(listed: TestServer[]) {
      dnsmasq.srvRecords = listed.map(({ port }) => `host.test,${port},0,10`);
      await dnsmasq.stop();
      await dnsmasq.start();
    }
    const discovery = { ...srv, servers: [dnsmasq.address] };
    await followUnderLoad({
      registry: { ...dnsmasq, list },
      // Each change of the list is an outage as well.
      ignoreWarnings: true,
      servers,
      balancer: { discovery, serverListRefreshInterval: INTERVAL },
      firstCallWithin: INTERVAL + 1000,
    });
  });

  it('reads weights, priorities and both families', async () => {
    const dnsmasq = await createDnsmasq();
    dnsmasq.setHosts('127.0.0.2 a.test', '::1 a.test', '::1 b.test');
    dnsmasq.srvRecords = ['a.test,1,5,30', 'b.test,2,9,10', 'gone.test,3,5,1'];
    await dnsmasq.start();
    const fed = startFeed({ discovery: { ...srv, servers: [dnsmasq.address] } });
    await fed.shows('a.test:1', 'b.test:2');
    assert.deepEqual(
      fed.lists
        .at(-1)!
        .map(({ priority, weight, sockets }: any) => [
          priority,
          weight,
          ...sockets.map(({ host }: any) => host),
        ]),
      [
        [5, 30, '127.0.0.2', '::1'],
        [9, 10, '::1'],
      ],
    );
    await fed.reach(() => fed.warnings.length > 0);
    assert.match(fed.warnings[0], /cannot resolve gone.test/);
  });

  it('uses a later SRV priority only once the first is down', async () => {
    const { servers, route } = await startServers(2);
    const dnsmasq = await createDnsmasq();
    dnsmasq.setHosts('127.0.0.1 host.test');
    dnsmasq.srvRecords = servers.map(({ port }, priority) => `host.test,${port},${priority},1`);
    await dnsmasq.start();
    const discovery = { ...srv, servers: [dnsmasq.address] };
    const { client, states } = await connect(configOf({ discovery }));
    for (let call = 0; call < 4; call++) await unary(client, 'Write');
    servers[0].kill();
    await until(() => states()[0] !== 'ready');
    await unary(client, 'Write');
    assert.equal(route(), 'AAAAB');
  });

  it('names a record that is missing', async () => {
    const dnsmasq = await createDnsmasq();
    await dnsmasq.start();
    const { firstFailure } = startFeed({ discovery: { ...srv, servers: [dnsmasq.address] } });
    assert.match(await firstFailure(), /no SRV record for _grpc._tcp.stock.test/);
  });
});
