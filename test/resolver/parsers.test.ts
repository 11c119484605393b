import assert from 'node:assert/strict';
import fc from 'fast-check';
import * as v from 'valibot';
import { formatAddress, parseAddress } from '../../src/resolver/address';
import { parseReply } from '../../src/resolver/json';
import { readServerList } from '../../src/resolver/server-list';
import { discoverySchema, listOfServersSchema } from '../../src/resolver/settings';
import { SourceError, valueOrError } from '../../src/resolver/source';
import { readConsulReply } from '../../src/resolver/sources/consul';
import { namesToTry, readSrv } from '../../src/resolver/sources/dns';
import { EndpointSlices } from '../../src/resolver/sources/endpoint-slices';
import { readEurekaReply } from '../../src/resolver/sources/eureka';
import { consulInstance, eurekaApplication, eurekaInstance, slice } from './replies';

const PIECES = 'unix: [ ] : :: / // , . % @ a F - 0 1 80 65536 10.0.0.1 ::1 http:// \n \0 é'.split(
  ' ',
);
const addressLike = fc.oneof(
  fc.string({ unit: fc.constantFrom(' ', ...PIECES), maxLength: 7 }),
  fc.string({ unit: 'binary' }),
  fc
    .tuple(
      fc.oneof(
        fc.ipV4(),
        fc.ipV6().map((ip) => `[${ip}]`),
        fc.domain(),
      ),
      fc.nat(70_000),
    )
    .map((parts) => parts.join(':')),
);
const junk = fc.oneof(fc.jsonValue({ maxDepth: 2 }), addressLike);

/** `sample` with some of its parts swapped for junk, so that every depth of a parser is reached. */
function damaged(sample: any): fc.Arbitrary<any> {
  let intact: fc.Arbitrary<unknown> = fc.constant(sample);
  if (Array.isArray(sample)) intact = fc.tuple(...sample.map(damaged));
  else if (typeof sample === 'object' && sample !== null) {
    intact = fc.record(
      Object.fromEntries(Object.keys(sample).map((key) => [key, damaged(sample[key])])),
    );
  }
  return fc.oneof({ arbitrary: intact, weight: 8 }, { arbitrary: junk, weight: 1 });
}

function forAll<Input>(inputs: fc.Arbitrary<Input>, check: (input: Input) => void): void {
  fc.assert(fc.property(inputs, check), { seed: 6, numRuns: 1000 });
}

function readSlices(json: unknown[]) {
  const slices = new EndpointSlices(undefined);
  slices.replaceAll(json);
  return slices.servers();
}

describe('whatever the input', () => {
  it('an address is refused, or reads back as itself', () => {
    forAll(addressLike, (text) => {
      const socket = valueOrError(() => parseAddress(text));
      if (socket instanceof SourceError) assert.match(socket.message, /address/);
      else assert.deepEqual(parseAddress(formatAddress(socket)), socket);
    });
  });

  const pod = { ip: '10.0.0.1', zone: 'a', targetRef: { uid: 'p' }, conditions: { ready: true } };
  const lists: Record<string, [fc.Arbitrary<any>, (input: any) => unknown]> = {
    'a list': [
      damaged(['a:1', { address: 'b:1', weight: 1, zone: 'z', alternateAddress: '[::1]:1' }]),
      (json) => json,
    ],
    'a reply': [
      fc.oneof(
        fc.uint8Array(),
        fc.json().map((text) => Buffer.from(text)),
      ),
      parseReply,
    ],
    'a Consul reply': [damaged([consulInstance('a'), consulInstance('b')]), readConsulReply],
    'a Eureka reply': [
      damaged(
        eurekaApplication([eurekaInstance('10.0.0.1', { metadata: { grpc: '1', weight: '1' } })]),
      ),
      (json) => readEurekaReply(json, true),
    ],
    'a set of EndpointSlices': [
      fc.tuple(damaged(slice('a', [pod])), damaged(slice('b', [pod], { addressType: 'IPv6' }))),
      readSlices,
    ],
    'an SRV answer': [
      fc.array(
        fc.record({
          name: fc.oneof(addressLike, fc.domain()),
          port: fc.nat(65_535),
          priority: fc.nat(1),
          weight: fc.nat(9),
        }),
      ),
      readSrv,
    ],
  };
  for (const [name, [inputs, read]] of Object.entries(lists)) {
    it(`${name} gives sound servers or an error of ours`, () => {
      forAll(inputs, (input) => {
        const list = valueOrError(() => readServerList(read(input)));
        if (list instanceof SourceError) return;
        assert.equal(new Set(list.servers.map(({ address }) => address)).size, list.servers.length);
        for (const { address, sockets, weight } of list.servers) {
          assert.deepEqual(parseAddress(address), sockets[0]);
          assert.ok(weight >= 0 && weight <= 1e6);
        }
        assert.doesNotMatch([...list.problems].join(), /\p{C}/u);
      });
    });
  }

  it('settings are refused, or parse again to the same', () => {
    const url = 'http://me:pass@127.0.0.1:1/a';
    const cases: [any, unknown][] = [
      [listOfServersSchema, ['a:1', { address: 'b:1', weight: 2, zone: 'z' }]],
      [discoverySchema, { type: 'dns', name: 'a', record: 'A', port: 1, servers: ['::1'] }],
      [discoverySchema, { type: 'consul', url, token: 't' }],
      [discoverySchema, { type: 'eureka', url: [url] }],
      [discoverySchema, { type: 'kubernetes', url, namespace: 'a' }],
    ];
    for (const [schema, sample] of cases) {
      forAll(damaged(sample), (input) => {
        const { success, output } = v.safeParse(schema, input);
        if (success) assert.deepEqual(v.parse(schema, output), output);
      });
    }
  });

  it('resolv.conf never hides the name itself', () => {
    const words = fc.constantFrom('search ', 'domain ', 'options ', 'ndots:', '9', '\n', ...PIECES);
    forAll(fc.string({ unit: words }), (conf) =>
      assert.ok(namesToTry('a.b', conf).includes('a.b')),
    );
  });

  it('a megabyte of one character is refused', () => {
    for (const unit of ['a', '1', '1.', ':', '[', ', ', ' ']) {
      const text = `${unit.repeat(1e6)}!`;
      assert.ok(!v.is(listOfServersSchema, text));
      assert.ok(!v.is(discoverySchema, { type: 'eureka', url: text }));
      assert.ok(!v.is(discoverySchema, { type: 'dns', port: 1, name: text }));
    }
  });
});
