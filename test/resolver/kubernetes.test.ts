import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import fs from 'node:fs/promises';
import { join } from 'node:path';
import { readServerList } from '../../src/resolver/server-list';
import { EndpointSlices } from '../../src/resolver/sources/endpoint-slices';
import { replace, startFeed } from './feed';
import { startRegistry, temporaryFolder } from './registry';
import { slice, sliceList, watchEvent } from './replies';

function read(items: unknown[], portName?: string) {
  const slices = new EndpointSlices(portName);
  slices.replaceAll(items);
  return readServerList(slices.servers()).servers;
}

const addressesOf = (items: unknown[], portName?: string) =>
  read(items, portName).map((server) => server.address);

describe('EndpointSlices', () => {
  const leaving = {
    ip: '10.0.0.3',
    conditions: { ready: false, serving: true, terminating: true },
  };
  const gone = { ip: '10.0.0.4', conditions: { ready: false, serving: false, terminating: true } };
  const starting = { ip: '10.0.0.2', conditions: { ready: false } };

  it('add up to their ready endpoints, each once', () => {
    const items = [
      slice('a', [{ ip: '10.0.0.1', zone: 'z' }, starting, leaving, gone]),
      slice('b', ['10.0.0.1', '10.0.0.5', { addresses: [] }]),
      slice('c', [], { endpoints: null, ports: null }),
    ];
    assert.deepEqual(addressesOf(items), ['10.0.0.1:7001', '10.0.0.5:7001']);
    assert.equal(read(items)[0].zone, 'z');
  });

  it('fall back to terminating endpoints that still serve', () => {
    assert.deepEqual(addressesOf([slice('a', [starting, leaving, gone])]), ['10.0.0.3:7001']);
  });

  it('count a dual-stack pod once', () => {
    const pod = (ip: string, uid: string) => ({ ip, targetRef: { uid } });
    const v6 = slice('b', [pod('fd00::1', 'p'), pod('fd00::2', 'q'), 'fd00::3'], {
      addressType: 'IPv6',
    });
    const servers = read([v6, slice('a', [pod('10.0.0.1', 'p'), '10.0.0.3'])]);
    assert.deepEqual(
      servers.map(({ sockets }) => sockets.map((socket: any) => socket.host)),
      [['10.0.0.1', 'fd00::1'], ['10.0.0.3'], ['fd00::2']],
    );
    assert.equal(read([v6]).length, 3);
  });

  it('choose the port by name, and never guess', () => {
    const ports = ['http', 'admin', 'grpc'].map((name, index) => ({ name, port: index + 1 }));
    assert.deepEqual(addressesOf([slice('a', ['10.0.0.1'], { ports })]), ['10.0.0.1:3']);
    assert.deepEqual(addressesOf([slice('a', ['10.0.0.1'], { ports })], 'admin'), ['10.0.0.1:2']);
    const unclear = slice('a', ['10.0.0.1'], { ports: ports.slice(0, 2) });
    assert.throws(() => read([unclear]), /set "portName" to one of "http", "admin"/);
    assert.deepEqual(addressesOf([unclear, slice('b', ['10.0.0.2'])]), ['10.0.0.2:7001']);
  });
});

describe('the Kubernetes source', () => {
  async function follow(settings: object = {}) {
    const { url, requests } = await startRegistry(({ query, reply }) => {
      if (!query.watch) reply(sliceList(slice('a', ['10.0.0.1'])));
    });
    const fed = startFeed({ discovery: { type: 'kubernetes', url, ...settings } });
    const request = (index: number) => fed.reach(() => requests[index]).then(() => requests[index]);
    return { ...fed, request };
  }

  it('applies events, however they are cut into packets', async () => {
    const { request, shows } = await follow({ namespace: 'shop' });
    const { response, url, query } = await request(1);
    assert.equal(url.pathname, '/apis/discovery.k8s.io/v1/namespaces/shop/endpointslices');
    assert.equal(query.labelSelector, 'kubernetes.io/service-name=stock');
    const modified = watchEvent('MODIFIED', slice('a', ['10.0.0.3']));
    response.write(`${watchEvent('ADDED', slice('b', ['10.0.0.2']))}\r\n${modified.slice(0, 30)}`);
    await shows('10.0.0.1:7001', '10.0.0.2:7001');
    response.write(modified.slice(30) + watchEvent('DELETED', slice('b', ['10.0.0.2'])));
    await shows('10.0.0.3:7001');
  });

  it('goes on from a bookmark, with the token as it is now', async () => {
    const tokenFile = join(temporaryFolder(), 'token');
    writeFileSync(tokenFile, 'old\n');
    const { request, warnings } = await follow({ tokenFile });
    const first = await request(1);
    writeFileSync(tokenFile, 'new\n');
    first.response.end(watchEvent('BOOKMARK', { metadata: { resourceVersion: '9' } }));
    const second = await request(2);
    assert.deepEqual(
      [first, second].map(({ query, headers }) => [query.resourceVersion, headers.authorization]),
      [
        ['1', 'Bearer old'],
        ['9', 'Bearer new'],
      ],
    );
    assert.deepEqual(warnings, []);
  });

  it('lists afresh, with no warning, when its version has expired', async () => {
    const { request, shows, warnings } = await follow();
    const { response } = await request(1);
    response.write(watchEvent('ADDED', slice('b', ['10.0.0.2'])));
    await shows('10.0.0.1:7001', '10.0.0.2:7001');
    response.write(watchEvent('ERROR', { code: 410 }));
    await shows('10.0.0.1:7001');
    (await request(3)).refuse(410);
    assert.equal((await request(4)).query.watch, undefined);
    assert.deepEqual(warnings, []);
  });

  it('replaces a watch that has gone silent', async () => {
    const { request, clock, firstFailure } = await follow();
    (await request(1)).response.flushHeaders();
    clock.advance(60_000);
    assert.match(await firstFailure(), /within 60 s/);
    assert.equal((await request(3)).query.watch, 'true');
  });

  it('refuses an event with no end', async () => {
    const { request, firstFailure } = await follow();
    (await request(1)).response.write(Buffer.alloc(2 ** 25 + 1));
    assert.match(await firstFailure(), /an event is larger than 32 MiB/);
  });

  it("keeps the pod's token from any other URL", async () => {
    const inCluster = new URL((await startRegistry()).url);
    const env = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: inCluster.port };
    replace(process, 'env', { ...process.env, ...env });
    replace(fs, 'readFile', async () => 'of-the-pod');
    const { url, headers } = await (await follow()).request(0);
    assert.match(url.pathname, /namespaces\/of-the-pod\//);
    assert.equal(headers.authorization, undefined);
  });

  it('says what to do outside a pod, and with a name that no Service can have', async () => {
    replace(process, 'env', {});
    const discovery = { type: 'kubernetes' };
    assert.match(await startFeed({ discovery }).firstFailure(), /not a pod.*set "url"/);
    const { firstFailure } = startFeed({ discovery, serviceName: 'a,b=c' });
    assert.match(await firstFailure(), /not the name of a Service/);
  });
});
