import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { runNode } from '../support/run';
import { until } from '../support/until';
import { startFeed } from './feed';
import { startRegistry, temporaryFolder } from './registry';
import type { Exchange } from './registry';
import { consulInstance, eurekaApplication, eurekaInstance, slice, sliceList } from './replies';

const SECRET = 'hunter2';

function tokenFile(): string {
  const path = join(temporaryFolder(), 'token');
  writeFileSync(path, SECRET);
  return path;
}

const registries: Record<
  string,
  { settings(url: string): object; serve(exchange: Exchange): void }
> = {
  consul: {
    settings: (url) => ({ url, token: SECRET }),
    serve: (exchange) =>
      exchange.query.index || exchange.reply([consulInstance('10.0.0.1')], { 'x-consul-index': 5 }),
  },
  eureka: {
    settings: (url) => ({ url: url.replace('//', `//me:${SECRET}@`) }),
    serve: (exchange) => exchange.reply(eurekaApplication([eurekaInstance('10.0.0.1')])),
  },
  kubernetes: {
    settings: (url) => ({ url, namespace: 'shop', tokenFile: tokenFile() }),
    serve: (exchange) =>
      exchange.query.watch || exchange.reply(sliceList(slice('a', ['10.0.0.1']))),
  },
};

const gzipped = (body: Buffer) => (exchange: Exchange) =>
  exchange.response.writeHead(200, { 'content-encoding': 'gzip' }).end(body);

const faults: [string, RegExp, (exchange: Exchange) => void][] = [
  ['an error', /HTTP 500/, ({ refuse }) => refuse(500, SECRET)],
  ['a reset', /request to http:\/\/127.* failed/, ({ response }) => response.destroy()],
  ['junk', /not JSON/, ({ response }) => response.end(`<p>${SECRET}`)],
  ['the wrong JSON', /the reply is not a/, ({ reply }) => reply({ error: SECRET })],
  [
    'a reply that is cut short',
    /failed/,
    ({ response }) => response.write('[', () => response.destroy()),
  ],
  [
    'a huge reply',
    /larger than 32 MiB/,
    ({ response }) => response.write(Buffer.alloc(2 ** 25 + 1)),
  ],
  ['a small reply that unpacks huge', /32 MiB/, gzipped(gzipSync(Buffer.alloc(2 ** 25 + 1)))],
  [
    'gzip that is cut short',
    /request to .* failed/,
    ({ response }) =>
      response
        .writeHead(200, { 'content-encoding': 'gzip' })
        .write(gzipSync('[]').subarray(0, 12), () => response.destroy()),
  ],
  ['broken gzip', /request to .* failed/, gzipped(Buffer.from(SECRET))],
];

for (const [type, { settings, serve }] of Object.entries(registries)) {
  describe(`a ${type} registry`, () => {
    const follow = (url: string) => startFeed({ discovery: { type, ...settings(url) } });

    for (const [name, reason, fault] of faults) {
      it(`is asked again after ${name}, with one warning and no secret in it`, async () => {
        const registry = await startRegistry(fault);
        const { reach, shows, failures, warnings } = follow(registry.url);
        await reach(() => failures.length === 2);
        registry.handle = serve;
        await shows('10.0.0.1:7001');
        assert.match(failures[0], reason);
        assert.deepEqual(warnings, [failures[0]]);
        assert.doesNotMatch(failures.join(), new RegExp(SECRET));
      });
    }

    it('may compress its reply', async () => {
      const registry = await startRegistry((exchange) =>
        serve({ ...exchange, reply: (body) => gzipped(gzipSync(JSON.stringify(body)))(exchange) }),
      );
      const { addresses, lists, failures } = follow(registry.url);
      await until(() => lists.length + failures.length > 0);
      assert.deepEqual([addresses(), failures], [['10.0.0.1:7001'], []]);
    });

    it('is given up on when it stays mute', async () => {
      const registry = await startRegistry();
      const { clock, firstFailure } = follow(registry.url);
      await until(() => registry.requests.length === 1);
      clock.advance(clock.next);
      assert.match(await firstFailure(), /answer within \d+ s/);
      await until(() => registry.sockets === 0);
    });

    it('cannot redirect the request', async () => {
      const other = await startRegistry(serve);
      const registry = await startRegistry(({ response }) =>
        response.writeHead(307, { location: other.url }).end(),
      );
      assert.match(await follow(registry.url).firstFailure(), /redirects are not followed/);
      assert.deepEqual(other.requests, []);
    });

    it('is left with no socket or timer after close', async () => {
      const registry = await startRegistry();
      const { feed, clock, failures } = follow(registry.url);
      await until(() => registry.requests.length === 1);
      assert.deepEqual(clock.waits, []);
      feed.close();
      await until(() => registry.sockets === 0 && clock.timers === 0);
      assert.deepEqual(failures, []);
    });

    it('does not keep the process alive with an open request', async () => {
      const registry = await startRegistry();
      const script = `
        const { ServerFeed } = require(${JSON.stringify(require.resolve('../../src/resolver/server-feed'))});
        const { discoverySchema } = require(${JSON.stringify(require.resolve('../../src/resolver/settings'))});
        const discovery = discoverySchema['~standard'].validate(JSON.parse(process.argv[1])).value;
        const clock = { now: () => 0, after: () => ({ cancel() {}, unref() { return this; } }) };
        new ServerFeed({ serviceName: 'stock', settings: { discovery, serverListRefreshInterval: 1 } },
          { clock, random: Math.random, emit() {} }, { failed: console.log });
        process.stdin.resume();`;
      const discovery = JSON.stringify({ type, ...settings(registry.url) });
      const run = runNode(['-e', script, discovery]);
      await until(() => registry.requests.length === 1);
      run.child.stdin!.end();
      assert.equal(await run, '');
    });
  });
}
