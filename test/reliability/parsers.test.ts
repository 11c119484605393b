/** The small parsers. Configs and server lists have property tests of their own. */
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Metadata, status } from '@grpc/grpc-js';
import fc from 'fast-check';
import { pushbackOf } from '../../src/interceptors/retry-plan';
import { readGrant } from '../../src/limits/redis/scripts';
import { cpuMeters } from '../../src/limits/system/cpu';
import { forwardedAddress, peerAddress } from '../../src/rules/client-address';
import { readCallKey } from '../../src/support/call-key';
import { splitAddress } from '../../src/telemetry/attributes';
import { writeFiles } from '../config/helpers';

function forAll<Input>(inputs: fc.Arbitrary<Input>, check: (input: Input) => void): void {
  fc.assert(fc.property(inputs, check), { seed: 8, numRuns: 1000 });
}

const textOf = (...pieces: string[]) =>
  fc.oneof(fc.string({ unit: fc.constantFrom(...pieces), maxLength: 8 }), fc.string());
const addressLike = textOf(...'unix: [ ] : :: . , % / 0 1 80 999 ffff 10.0.0.1 a'.split(' '), ' ');

function metadataOf(name: string, values: string[]): Metadata {
  const metadata = new Metadata();
  for (const value of values) metadata.add(name, value);
  return metadata;
}

const cookieOf = (name: string, headers: string[]) =>
  readCallKey({ cookie: name }, { metadata: metadataOf('cookie', headers), request() {} });

const pushbackFor = (values: string[]) =>
  pushbackOf({
    code: status.UNAVAILABLE,
    details: '',
    metadata: metadataOf('grpc-retry-pushback-ms', values),
  });

describe('whatever comes with a call', () => {
  it('a pushback is a wait in whole milliseconds, or ends the retries', () => {
    const values = fc.array(textOf(...'0 1 9 - . e x'.split(' ')), { minLength: 1, maxLength: 2 });
    forAll(values, (given) => {
      const wait = pushbackFor(given)!;
      if (Number.isNaN(wait)) return;
      assert.ok(Number.isSafeInteger(wait) && wait >= 0);
      assert.deepEqual(
        given.map((text) => text.replace(/^0+(?=.)/, '')),
        [String(wait)],
      );
    });
    forAll(fc.nat(), (wait) => assert.equal(pushbackFor([String(wait)]), wait));
  });

  it('a cookie is found among any others, and is never part of another', () => {
    const others = textOf('a', 'xsid', 'sidx', '=', '=sid', ';', ' ', '"', ',');
    const value = fc.stringMatching(/^[\w=%"]+$/);
    forAll(fc.tuple(others, others, value), ([before, after, wanted]) => {
      assert.equal(cookieOf('sid', [before, after]), undefined);
      assert.equal(cookieOf('sid', [after, `${before}; sid=${wanted} ;${after}`]), wanted);
    });
  });

  it('a field of any request is text or nothing', () => {
    const key = fc.constantFrom('a', 'aB', 'a_b', 'low', 'high', 'length', 'constructor');
    const request = fc.anything({ key, withBigInt: true, withTypedArray: true, maxDepth: 2 });
    forAll(fc.tuple(request, fc.array(key, { minLength: 1, maxLength: 2 })), ([message, path]) => {
      const call = { metadata: new Metadata(), request: () => message };
      const value = readCallKey({ field: path.join('.') }, call);
      assert.ok(value === undefined || (typeof value === 'string' && value !== ''));
    });
  });

  it("a client's address is 3 or 16 bytes, or nothing", () => {
    forAll(fc.oneof(addressLike, fc.ipV4Extended(), fc.ipV6()), (text) => {
      for (const bytes of [forwardedAddress(text), peerAddress(text)]) {
        if (bytes) assert.ok([3, 16].includes(bytes.length) && bytes.every(Number.isInteger));
      }
    });
  });

  it('an IP address reads the same in each form that a proxy or grpc-js gives it', () => {
    forAll(fc.tuple(fc.ipV4(), fc.ipV6(), addressLike), ([v4, v6, rest]) => {
      for (const form of [v4, `${v4}:80`, `::ffff:${v4}`, ` ${v4} ,${rest}`]) {
        assert.deepEqual(forwardedAddress(form), v4.split('.').slice(0, 3).map(Number));
      }
      const bytes = forwardedAddress(new URL(`http://[${v6}]`).hostname);
      assert.ok(bytes);
      assert.deepEqual(forwardedAddress(`${v6},${rest}`), bytes);
      assert.deepEqual(peerAddress(`${v6}:80`), bytes);
    });
  });

  it("a span's host and port are parts of the address", () => {
    forAll(addressLike, (text) => {
      const { host, port = 0 } = splitAddress(text) ?? { host: text };
      assert.ok(text.includes(host) && Number.isInteger(port));
    });
  });

  it("Redis's reply is four numbers, or an error of ours", () => {
    const scalar = fc.oneof(fc.integer(), fc.integer().map(String), fc.string(), fc.constant(null));
    forAll(fc.oneof(scalar, fc.array(scalar, { maxLength: 5 })), (reply) => {
      let figures: number[];
      try {
        figures = Object.values(readGrant(reply));
      } catch (error) {
        return assert.equal(String(error), 'Error: unexpected reply');
      }
      assert.equal(figures.filter(Number.isFinite).length, 4);
    });
  });

  // A parser that took quadratic time would outlast the test's timeout.
  it('a megabyte of one character gives nothing', () => {
    for (const unit of ['1', '1.', ':', '[', ']', ';', '=', ' ', '%']) {
      const text = `${unit.repeat(1e6)}!:/`;
      assert.equal(forwardedAddress(text), undefined);
      assert.equal(peerAddress(text), undefined);
      assert.equal(splitAddress(text), undefined);
      assert.equal(cookieOf('sid', [text]), undefined);
      assert.ok(Number.isNaN(pushbackFor([text])));
    }
  });
});

describe("whatever is in a cgroup's files", () => {
  it('each CPU meter gives totals that are not negative', () => {
    const root = dirname(writeFiles({ empty: '' })[0]);
    for (const folder of ['proc/self', 'sys/fs/cgroup'])
      mkdirSync(join(root, folder), { recursive: true });
    const orJunk = (sound: string) =>
      fc.oneof(fc.constant(sound), textOf(sound, ...'0 1 - : / max \n'.split(' '), ' '));
    const files = fc.record({
      'proc/self/cgroup': orJunk('0::/'),
      'sys/fs/cgroup/cpu.max': orJunk('5000 10000'),
      'sys/fs/cgroup/cpu.stat': orJunk('usage_usec 7'),
    });
    forAll(files, (texts) => {
      for (const [name, text] of Object.entries(texts)) writeFileSync(join(root, name), text);
      for (const meter of cpuMeters(root)) {
        const { used, available } = meter(1000)!;
        assert.ok(used >= 0 && available >= 0);
      }
    });
  });
});
