import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect as dial, createServer } from 'node:net';
import type { AddressInfo, Socket } from 'node:net';
import { afterTest } from '../support/cleanup';
import { configOf, connect, createClient, insecure } from '../support/client';
import { Echo, metadataOf, unary } from '../support/echo';
import { hang, startServers, unavailable } from '../support/servers';
import type { TestServer } from '../support/servers';
import { until } from '../support/until';
import { nameOf, Pool } from './pool';

const USERS = Array.from({ length: 30 }, (_, index) => String(9000 + index * 37));
const byUser = { name: 'ConsistentHashRule', key: { metadata: 'x-user' } };

/** Where the rule alone, which the nginx recordings vouch for, sends each key. */
function expectedRoute(rule: any, addresses: string[], keys: string[]): string {
  const pool = new Pool(
    rule,
    addresses.map((address) => ({ address })),
  );
  return keys.map((key) => nameOf(pool.pick({ key }))).join('');
}

function userOn(name: string, addresses: string[]): string {
  const users = Array.from({ length: 500 }, (_, index) => `user-${index}`);
  return users[expectedRoute(byUser, addresses, users).indexOf(name)];
}

async function routeOf(keys: string[], call: (key: string) => Promise<any>): Promise<string> {
  return (await Promise.all(keys.map(call))).map((reply) => reply.server).join('');
}

const readAs = (client: any) => (user: string) =>
  unary(client, 'Read', {}, metadataOf({ 'x-user': user }));

/** A port in front of `server` whose connections make no progress until it is opened. */
async function gateTo(server: TestServer) {
  const opening = new EventTarget();
  const opened = once(opening, 'open');
  const gate = createServer(async (socket: Socket) => {
    afterTest(() => socket.destroy());
    socket.on('error', () => {});
    await opened;
    const upstream = dial(server.port, '127.0.0.1').on('error', () => {});
    socket.on('close', () => upstream.destroy());
    socket.pipe(upstream).pipe(socket);
  });
  await once(gate.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => gate.close());
  const address = `127.0.0.1:${(gate.address() as AddressInfo).port}`;
  return { address, open: () => opening.dispatchEvent(new Event('open')) };
}

describe('ConsistentHashRule through real servers', () => {
  const carriers: [object, (user: string) => [object, Record<string, string>]][] = [
    [{ metadata: 'X-User' }, (user) => [{}, { 'x-user': user }]],
    [{ cookie: 'sid' }, (user) => [{}, { cookie: `theme=dark; xsid=1; sid=${user}` }]],
    [{ field: 'user.id' }, (id) => [{ user: { id } }, {}]],
    [{ field: 'user.account_id' }, (accountId) => [{ user: { accountId } }, {}]],
  ];
  for (const [key, carry] of carriers) {
    it(`routes by ${JSON.stringify(key)}`, async () => {
      const { addresses } = await startServers(3);
      const rule = { name: 'RetryRule', subRule: { ...byUser, key } };
      const { client } = await connect(configOf({ rule, listOfServers: addresses }));
      const route = await routeOf(USERS, (user) => {
        const [request, headers] = carry(user);
        return unary(client, 'Write', request, metadataOf(headers));
      });
      assert.equal(route, expectedRoute(byUser, addresses, USERS));
    });
  }

  it('routes a response stream by a field, and balances a request stream', async () => {
    const { addresses, route } = await startServers(3);
    const rule = { ...byUser, key: { field: 'id' } };
    const { client } = await connect(configOf({ rule, listOfServers: addresses }));
    for (const id of USERS) await client.Watch({ id }).toArray();
    for (const id of ['same', 'same', 'same']) await client.Chat().end({ id }).toArray();
    assert.equal(route(), `${expectedRoute(byUser, addresses, USERS)}ABC`);
  });

  it('balances calls without the key', async () => {
    const { addresses, route } = await startServers(3);
    const { client } = await connect(configOf({ rule: byUser, listOfServers: addresses }));
    for (let call = 0; call < 6; call++) await unary(client, 'Read');
    assert.equal(route(), 'ABCABC');
  });

  it('moves a key to the next on the ring while its instance is down', async () => {
    const { servers, addresses } = await startServers(3);
    const { client, states } = await connect(configOf({ rule: byUser, listOfServers: addresses }));
    const users = [...USERS, userOn('C', addresses)];
    servers[2].kill();
    await until(() => states()[2] === 'down');
    const withoutC = expectedRoute(byUser, addresses.slice(0, 2), users);
    assert.equal(await routeOf(users, readAs(client)), withoutC);
    await servers[2].start();
    await until(() => states()[2] === 'ready');
    assert.equal(await routeOf(users, readAs(client)), expectedRoute(byUser, addresses, users));
  });

  it('retries on the next on the ring', async () => {
    const { servers, addresses, route } = await startServers(4);
    const { client } = await connect(configOf({ rule: byUser, listOfServers: addresses }));
    const user = userOn('D', addresses);
    servers[3].behaviour = unavailable;
    await readAs(client)(user);
    assert.equal(route(), `D${expectedRoute(byUser, addresses.slice(0, 3), [user])}`);
  });

  describe('when the instance of a key is still connecting', () => {
    async function waitingCall() {
      const { servers } = await startServers(2);
      const gate = await gateTo(servers[1]);
      const listOfServers = [servers[0].address, gate.address];
      const { client, clock, states } = createClient(configOf({ rule: byUser, listOfServers }));
      await until(() => states()[0] === 'ready');
      clock.advance(500);
      const waiting = readAs(client)(userOn('B', listOfServers));
      assert.equal((await readAs(client)(userOn('A', listOfServers))).server, 'A');
      return { waiting, gate, clock };
    }

    it('waits for it, and holds up no other key', async () => {
      const { waiting, gate } = await waitingCall();
      gate.open();
      assert.equal((await waiting).server, 'B');
    });

    it('moves on before its own connectTimeout, if it began with the dial', async () => {
      const { servers } = await startServers(1);
      const listOfServers = [servers[0].address, (await gateTo(servers[0])).address];
      const { client, clock, states } = createClient(configOf({ rule: byUser, listOfServers }));
      const waiting = readAs(client)(userOn('B', listOfServers));
      await until(() => states()[0] === 'ready');
      clock.advance(1900);
      assert.equal((await waiting).server, 'A');
    });

    it('moves on when the dial times out', async () => {
      const { waiting, clock } = await waitingCall();
      clock.advance(1500);
      assert.equal((await waiting).server, 'A');
    });
  });

  it('spreads a hot key under balanceFactor', async () => {
    const { addresses, arrivals, behave } = await startServers(4);
    const rule = { ...byUser, balanceFactor: 1.25 };
    const { client, activeCalls } = await connect(configOf({ rule, listOfServers: addresses }));
    behave(hang);
    const calls = routeOf(Array(32).fill('hot'), readAs(client));
    await until(() => arrivals.length === 32);
    assert.equal(Math.max(...activeCalls()), 10);
    for (const arrival of arrivals) arrival.echo();
    await calls;
  });
});

describe('a first call, while only another zone has connected', () => {
  async function firstCall() {
    const { servers } = await startServers(2);
    const gate = await gateTo(servers[1]);
    const listOfServers = [servers[0].address, { address: gate.address, zone: 'here' }];
    const { client, clock, states } = createClient(configOf({ zone: 'here', listOfServers }));
    const call = unary(client, 'Read');
    await until(() => states()[0] === 'ready');
    return { call, clock, gate };
  }

  it('waits for its own zone', async () => {
    const { call, clock, gate } = await firstCall();
    clock.advance(499);
    gate.open();
    assert.equal((await call).server, 'B');
  });

  it('does not wait long', async () => {
    const { call, clock } = await firstCall();
    clock.advance(500);
    assert.equal((await call).server, 'A');
  });
});

describe('IpHashRule through real servers', () => {
  it('routes by the first x-forwarded-for address', async () => {
    const { addresses } = await startServers(3);
    const { client } = await connect(configOf({ rule: 'IpHashRule', listOfServers: addresses }));
    const clients = USERS.map((_, index) => `198.51.${index}.7`);
    const route = await routeOf(clients, (address) =>
      unary(client, 'Read', {}, metadataOf({ 'x-forwarded-for': `${address}, 10.0.0.1` })),
    );
    assert.equal(route, expectedRoute('IpHashRule', addresses, clients));
  });

  it("routes by the parent call's peer, else by this host's address", async () => {
    const { servers, addresses } = await startServers(8);
    const [front] = servers.splice(7);
    const listOfServers = addresses.slice(0, 7);
    const { client } = await connect(configOf({ rule: 'IpHashRule', listOfServers }));
    const outsider = new Echo(front.address, insecure);
    afterTest(() => outsider.close());
    front.behaviour = hang;
    const outerCall = unary(outsider, 'Read');
    await until(() => front.arrivals.length === 1);

    const child = await unary(client, 'Read', {}, { parent: front.arrivals[0].call });
    assert.equal(child.server, expectedRoute('IpHashRule', listOfServers, ['127.0.0.1']));
    const noKeys = ['', '', ''];
    const route = await routeOf(noKeys, () => unary(client, 'Read'));
    assert.equal(route, expectedRoute('IpHashRule', listOfServers, noKeys));
    front.arrivals[0].echo();
    await outerCall;
  });
});

describe('SameInstancePreferenceRule through real servers', () => {
  it('stays with an instance until it is lost, then with the next', async () => {
    const { servers, addresses } = await startServers(3);
    const rule = 'SameInstancePreferenceRule';
    const { client, states } = await connect(configOf({ rule, listOfServers: addresses }));
    const first = await routeOf(USERS, readAs(client));
    const home = servers.findIndex(({ name }) => name === first[0]);
    servers[home].kill();
    await until(() => states()[home] === 'down');
    const second = await routeOf(USERS, readAs(client));
    await servers[home].start();
    await until(() => states()[home] === 'ready');
    assert.match(first + second, /^(.)\1{29}(?!\1)(.)\2{29}$/);
    assert.equal(await routeOf(USERS, readAs(client)), second);
  });
});
