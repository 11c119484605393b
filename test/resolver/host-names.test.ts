import assert from 'node:assert/strict';
import { Resolver } from 'node:dns/promises';
import fs from 'node:fs/promises';
import { namesToTry, readSrv } from '../../src/resolver/sources/dns';
import { INTERVAL, createEnvironment, fakeHosts, replace, startFeed } from './feed';

const never = new Promise<string[]>(() => {});

describe('host names', () => {
  it('come from the hosts file', async () => {
    const { shows, lists } = startFeed({ listOfServers: 'localhost:1' });
    await shows('localhost:1');
    assert.deepEqual(lists[0][0].sockets[0], { host: '127.0.0.1', port: 1 });
  });

  it('count a dual-stack machine once', async () => {
    fakeHosts({ a: ['fd00::1', '10.0.0.1', '10.0.0.1'] });
    const { lists, advance } = startFeed({ listOfServers: 'a:1' });
    await advance(0);
    const sockets = ['10.0.0.1', 'fd00::1'].map((host) => ({ host, port: 1 }));
    assert.deepEqual(lists, [[{ address: 'a:1', sockets, weight: 1 }]]);
  });

  it('with several addresses give a server for each of one family', async () => {
    fakeHosts({ a: ['fd00::1', '10.0.0.2', 'fd00::2', '10.0.0.1'], b: ['fd00::3', 'fd00::4'] });
    const listOfServers = [{ address: 'a:1', weight: 3, zone: 'z' }, 'b:1', '10.0.0.1:1'];
    const { lists, addresses, advance } = startFeed({ listOfServers });
    await advance(0);
    assert.deepEqual(addresses(), ['10.0.0.1:1', '10.0.0.2:1', '[fd00::3]:1', '[fd00::4]:1']);
    assert.deepEqual([lists.length, lists[0][1].weight, lists[0][1].zone], [1, 3, 'z']);
  });

  const twoOfEach = ['10.0.0.1', '10.0.0.2', 'fd00::1', 'fd00::2'];
  for (const [situation, own, found, expected] of [
    ['an IPv6-only client', ['fd00::9', '169.254.1.1'], twoOfEach, '[fd00::1]:1,[fd00::2]:1'],
    ['an IPv4-only client', ['10.9.9.9'], [...twoOfEach, 'fd00::3'], '10.0.0.1:1,10.0.0.2:1'],
    ['a client with no network', ['fe80::9'], twoOfEach, '10.0.0.1:1,10.0.0.2:1'],
    ['an AAAA answer that is ahead', undefined, [...twoOfEach, 'fd00::3'], '10.0.0.1:1,10.0.0.2:1'],
    ['link-local addresses', undefined, ['fe80::1', 'fe80::2', 'fd00::1'], 'a:1'],
  ] as [string, string[] | undefined, string[], string][]) {
    it(`give addresses that can be dialled, with ${situation}`, async () => {
      fakeHosts({ a: found }, own);
      const { addresses, advance } = startFeed({ listOfServers: 'a:1' });
      await advance(0);
      assert.equal(addresses()!.join(), expected);
    });
  }

  it('are refreshed on the interval, and after a failed connection', async () => {
    const hosts = { a: ['10.0.0.1'] };
    fakeHosts(hosts);
    const { feed, lists, advance } = startFeed({ listOfServers: 'a:1' });
    await advance(0);
    hosts.a = ['10.0.0.2'];
    await advance(INTERVAL);
    hosts.a = ['10.0.0.3'];
    feed.refresh();
    await advance(1000);
    const ips = lists.map(([server]: any) => server.sockets[0].host);
    assert.deepEqual(ips, ['10.0.0.1', '10.0.0.2', '10.0.0.3']);
  });

  it('that fail or hang do not hold up the rest', async () => {
    const hosts: any = { a: ['10.0.0.1'], slow: never };
    fakeHosts(hosts);
    const fed = startFeed({ listOfServers: 'a:1,slow:1,gone:1' });
    await fed.advance(100);
    assert.deepEqual([fed.addresses(), fed.failures], [['a:1'], []]);
    await fed.advance(1000);
    hosts.gone = ['10.0.0.2'];
    await fed.shows('a:1', 'gone:1');
    assert.deepEqual(fed.warnings, [
      'listOfServers for stock: cannot resolve gone (getaddrinfo ENOTFOUND gone)',
    ]);
  });

  it("keep their last addresses, also in the channel's next feed", async () => {
    const hosts: any = { a: ['10.0.0.1', '10.0.0.2'] };
    fakeHosts(hosts);
    const environment = createEnvironment();
    const first = startFeed({ listOfServers: 'a:1' }, environment);
    await first.advance(0);
    hosts.a = undefined;
    await first.advance(INTERVAL);
    assert.deepEqual([first.lists.length, first.warnings.length], [1, 1]);
    first.feed.close();
    assert.equal(first.clock.timers, 0);

    const second = startFeed({ listOfServers: 'a:1,10.0.0.3:1' }, environment);
    await second.advance(0);
    assert.deepEqual(second.addresses(), ['10.0.0.1:1', '10.0.0.2:1', '10.0.0.3:1']);
  });

  it('do not go back to old addresses when the channel wakes to a slow lookup', async () => {
    const hosts: any = { a: ['10.0.0.1', '10.0.0.2'] };
    fakeHosts(hosts);
    const environment = createEnvironment();
    const first = startFeed({ listOfServers: 'a:1' }, environment);
    await first.advance(0);
    first.feed.close();
    await first.advance(INTERVAL);

    hosts.a = never;
    const second = startFeed({ listOfServers: 'a:1' }, environment);
    await second.advance(1000);
    assert.deepEqual([first.lists.length, second.lists, second.failures], [1, [], []]);
  });

  it('fail the feed when none resolves', async () => {
    fakeHosts({});
    const { firstFailure, lists } = startFeed({ listOfServers: 'a:1,b:1' });
    assert.match(await firstFailure(), /cannot resolve a .*cannot resolve b /);
    assert.deepEqual(lists, []);
  });

  it('say so when they have only link-local addresses', async () => {
    fakeHosts({ a: ['fe80::1'] });
    assert.match(await startFeed({ listOfServers: 'a:1' }).firstFailure(), /only link-local/);
  });

  it('are forgotten once delisted', async () => {
    const asked = fakeHosts({ a: ['10.0.0.1'] });
    const answers = [['a:1']];
    const { advance } = startFeed({ discover: () => answers.pop() ?? [], interval: 1000 });
    await advance(1000);
    asked.length = 0;
    await advance(5000);
    assert.deepEqual(asked, []);
  });

  it('are looked up a few at a time, and not at all after close', async () => {
    let release!: (ips: string[]) => void;
    const held = new Promise<string[]>((resolve) => (release = resolve));
    const names = Array.from({ length: 50 }, (_, index) => `h${index}`);
    const asked = fakeHosts(Object.fromEntries(names.map((name) => [name, held])));
    const { feed, advance } = startFeed({ listOfServers: names.map((name) => `${name}:1`) });
    await advance(0);
    feed.close();
    release(['10.0.0.1']);
    await advance(0);
    assert.equal(asked.length, 8);
  });
});

describe('the DNS source', () => {
  const record = (name: string, priority: number, weight: number) => ({
    name,
    port: 1,
    priority,
    weight,
  });

  it("gives the target's name to the system's lookup", async () => {
    const asked = fakeHosts({ stock: ['10.0.0.1', '10.0.0.2'] });
    await startFeed({ discovery: { type: 'dns', port: 1 } }).shows('10.0.0.1:1', '10.0.0.2:1');
    assert.deepEqual(asked, ['stock']);
  });

  it('keeps an instance under one address as the fleet grows from one and shrinks', async () => {
    const hosts = { stock: ['fd00::1', '10.0.0.1'] };
    fakeHosts(hosts);
    const { lists, advance } = startFeed({ discovery: { type: 'dns', port: 1 } });
    for (const next of [['10.0.0.1', '10.0.0.2'], ['10.0.0.2']]) {
      await advance(0);
      hosts.stock = next;
      await advance(INTERVAL);
    }
    assert.deepEqual(
      lists.map((list) => list.map(({ address }) => address).join()),
      ['10.0.0.1:1', '10.0.0.1:1,10.0.0.2:1', '10.0.0.2:1'],
    );
    assert.deepEqual(lists[0][0].sockets[1], { host: 'fd00::1', port: 1 });
  });

  it('applies the search domains to SRV names', async () => {
    fakeHosts({ a: ['10.0.0.1'] });
    replace(fs, 'readFile', async () => 'search one.test two.test\noptions ndots:5\n');
    replace(Resolver.prototype, 'resolveSrv', async (name: string) => {
      if (name === '_grpc._tcp.stock.two.test') return [record('a', 0, 0)];
      throw Object.assign(new Error('absent'), { code: 'ENOTFOUND' });
    });
    const discovery = { type: 'dns', record: 'SRV', name: '_grpc._tcp.stock' };
    const { shows, failures } = startFeed({ discovery });
    await shows('a:1');
    assert.deepEqual(failures, []);
  });

  it('tries a name with enough dots as it is first', () => {
    assert.deepEqual(namesToTry('a.b', '#search x\r\nsearch c\r\n'), ['a.b', 'a.b.c']);
    assert.deepEqual(namesToTry('a', 'search c'), ['a.c', 'a']);
    assert.deepEqual(namesToTry('a.', 'search c'), ['a.']);
  });

  it('never drains an SRV target for its weight of 0', () => {
    const weights = (...records: any[]) => readSrv(records).map((server: any) => server.weight);
    assert.deepEqual(weights(record('a', 0, 0), record('b', 0, 0)), [1, 1]);
    assert.deepEqual(weights(record('a', 0, 0), record('b', 0, 5)), [0.01, 5]);
    assert.deepEqual(weights(record('a', 1, 0), record('b', 0, 5)), [5, 1]);
    assert.deepEqual(weights(record('', 0, 0)), []);
  });
});
