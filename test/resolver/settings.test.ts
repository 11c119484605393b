import assert from 'node:assert/strict';
import * as v from 'valibot';
import { formatAddress, parseAddress } from '../../src/resolver/address';
import { discoverySchema, listOfServersSchema } from '../../src/resolver/settings';

function problem(schema: any, input: unknown): string {
  const [issue] = v.safeParse(schema, input).issues!;
  return `${v.getDotPath(issue) ?? ''}: ${issue.message}`;
}

describe('an address', () => {
  for (const [input, canonical] of [
    [' 10.0.0.1:080\r\n', '10.0.0.1:80'],
    ['Stock_1.Shop.:65535', 'stock_1.shop.:65535'],
    ['[2001:DB8:0:0::1]:1', '[2001:db8::1]:1'],
    ['[fe80::1%eth0]:1', '[fe80::1%eth0]:1'],
    ['unix:///run/Stock.sock', 'unix:/run/Stock.sock'],
    ['UNIX:stock@1.sock', 'unix:stock@1.sock'],
  ]) {
    it(`reads ${input.trim()}`, () => assert.equal(formatAddress(parseAddress(input)), canonical));
  }

  for (const [input, message] of [
    ['stock', /no port/],
    ['[::1]', /no port/],
    ['::1:7001', /in brackets/],
    ['stock:0', /1 to 65535/],
    ['stock:65536', /1 to 65535/],
    ['stock:1e3', /1 to 65535/],
    ['http://stock:1/', /no scheme/],
    ['10.0.0.256:1', /neither a name nor/],
    ['10.1:1', /neither a name nor/],
    [':1', /neither a name nor/],
    ['[stock]:1', /neither a name nor/],
    ['unix:', /unix:\/path/],
    ['a\u001b[2J:1', /"a\\u001b\[2J:1".*invisible/],
    ['me:secret@stock:1', /^SourceError: an address cannot hold a user name or password$/],
  ] as const) {
    it(`refuses ${JSON.stringify(input)}`, () => assert.throws(() => parseAddress(input), message));
  }
});

describe('listOfServers', () => {
  it('reads a comma-separated string, and counts a repeated address once', () => {
    assert.deepEqual(v.parse(listOfServersSchema, 'a:1, b:2,\n A:1,'), [
      { address: 'a:1', weight: 1 },
      { address: 'b:2', weight: 1 },
    ]);
  });

  it('keeps weights and zones', () => {
    const list = [{ address: 'a:1', weight: 0, zone: 'b' }];
    assert.deepEqual(v.parse(listOfServersSchema, list), list);
  });

  it('says which entry is wrong', () => {
    assert.match(problem(listOfServersSchema, ['a:1', 'b']), /^1: "b" is not an address/);
    const twice = ['a:1', { address: 'a:1', weight: 2 }];
    assert.match(problem(listOfServersSchema, twice), /^1: a:1 is listed twice/);
    assert.match(problem(listOfServersSchema, [{ address: 'a:1', weight: -1 }]), /^0.weight/);
    assert.match(problem(listOfServersSchema, ' , '), /from 1 to 50000 servers/);
  });
});

describe('discovery settings', () => {
  for (const [settings, message] of [
    [{ type: 'dns' }, /^port: A records need a port/],
    [{ type: 'dns', record: 'srv', port: 1 }, /^port: SRV records carry/],
    [{ type: 'dns', port: 1, servers: ['dns.test:53'] }, /^servers.0: expected an IP/],
    [{ type: 'consul', url: 'consul:8500' }, /^url: expected an http/],
    [{ type: 'consul', url: 'http://consul?token=hunter2' }, /no query/],
    [{ type: 'consul', token: 'hunter2\r\nx: y' }, /^token: expected printable/],
    [{ type: 'eureka', url: 'http://me:12/hunter2@eureka' }, /percent-encoded/],
    [{ type: 'eureka', url: [] }, /at least one URL/],
    [{ type: 'kubernetes', url: 'http://a', caFile: 'ca.crt' }, /^caFile: .*https/],
    [{ type: 'kubernetes', namespace: '../x' }, /^namespace: /],
  ] as const) {
    it(`refuses ${JSON.stringify(settings)}`, () => {
      assert.match(problem(discoverySchema, settings), message);
      assert.doesNotMatch(problem(discoverySchema, settings), /hunter2/);
    });
  }

  it('splits Eureka URLs, but not at a comma in a password', () => {
    const url = 'http://me:a,b@one/eureka/, http://two/eureka,';
    const settings: any = v.parse(discoverySchema, { type: 'eureka', url });
    assert.deepEqual(
      settings.url.map((text: string) => new URL(text).href),
      ['http://me:a,b@one/eureka/', 'http://two/eureka'],
    );
  });
});
