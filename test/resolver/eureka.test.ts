import assert from 'node:assert/strict';
import { readEurekaReply } from '../../src/resolver/sources/eureka';
import { until } from '../support/until';
import { INTERVAL, startFeed } from './feed';
import { startRegistry } from './registry';
import type { Exchange } from './registry';
import { eurekaApplication, eurekaInstance } from './replies';

const serve = ({ reply }: Exchange) => reply(eurekaApplication([eurekaInstance('10.0.0.1')]));
const read = (fields: object, preferIp = true): any =>
  readEurekaReply(eurekaApplication(eurekaInstance('10.0.0.1', fields)), preferIp)[0];

describe('the Eureka source', () => {
  for (const [fields, address] of [
    [{ port: { $: '7002', '@enabled': 'true' } }, '10.0.0.1:7002'],
    [{ port: { $: 80, '@enabled': 'false' }, securePort: { $: 8443 } }, '10.0.0.1:8443'],
    [{ metadata: { gRPC_port: '1', 'gRPC.port': '2' } }, '10.0.0.1:1'],
    [{ metadata: { 'gRPC.port': '2', 'grpc.port': '3' } }, '10.0.0.1:2'],
    [{ metadata: { 'grpc.port': '3', grpc: '4' } }, '10.0.0.1:3'],
    [{ metadata: { grpc: '4' } }, '10.0.0.1:4'],
    [{ metadata: { grpc: 'true' } }, '10.0.0.1:7001'],
    [{ hostName: '10.0.0.2:8080' }, '10.0.0.2:7001'],
    [{ hostName: 'fd00::2' }, '[fd00::2]:7001'],
    [{ ipAddr: undefined }, 'stock.test:7001'],
    [{ status: 'OUT_OF_SERVICE' }, undefined],
  ] as const) {
    it(`reads ${JSON.stringify(fields)}`, () => assert.equal(read(fields)?.address, address));
  }

  it('uses the host name when told to', () => {
    assert.equal(read({ hostName: 'a.test:80' }, false).address, 'a.test:7001');
  });

  it('takes the zone from the metadata, else from the data centre', () => {
    const dataCenterInfo = { metadata: { 'availability-zone': 'b' } };
    assert.equal(read({ dataCenterInfo }).zone, 'b');
    const { zone, weight } = read({ dataCenterInfo, metadata: { zone: 'a', weight: '3' } });
    assert.deepEqual([zone, weight], ['a', 3]);
  });

  it('asks for JSON, with basic auth', async () => {
    const registry = await startRegistry(serve);
    const url = `${registry.url.replace('//', '//me:p%40ss%@')}/eureka/`;
    await startFeed({ discovery: { type: 'eureka', url } }).shows('10.0.0.1:7001');
    const [request] = registry.requests;
    assert.equal(request.url.pathname, '/eureka/apps/STOCK');
    assert.equal(request.headers.accept, 'application/json');
    assert.equal(request.headers.authorization, `Basic ${btoa('me:p@ss%')}`);
  });

  it('fails over without a warning, and stays with the server that answered', async () => {
    const warming = await startRegistry(({ refuse }) => refuse(403));
    const mute = await startRegistry();
    const good = await startRegistry(serve);
    const url = [warming.url.replace('//', '//me:pass@'), mute.url, good.url];
    const { clock, shows, warnings } = startFeed({ discovery: { type: 'eureka', url } });
    await until(() => mute.requests.length === 1);
    clock.advance(4000);
    await shows('10.0.0.1:7001');
    clock.advance(INTERVAL);
    await until(() => good.requests.length === 2);
    assert.deepEqual([warming.requests.length, mute.requests.length, warnings], [1, 1, []]);
    assert.equal(good.requests[0].headers.authorization, undefined);
  });

  it('keeps its list when the server that knew the application is down', async () => {
    const main = await startRegistry(serve);
    const stray = await startRegistry(({ refuse }) => refuse(404));
    const { shows, clock, lists, failures } = startFeed({
      discovery: { type: 'eureka', url: [main.url, stray.url] },
    });
    await shows('10.0.0.1:7001');
    main.handle = ({ refuse }) => refuse(503);
    clock.advance(INTERVAL);
    await until(() => lists.length + failures.length > 1);
    assert.equal(lists.length, 1);
    assert.match(failures[0], /HTTP 503.*HTTP 404/);
  });

  it('explains a 404 at first, and later reads it as an empty list', async () => {
    const unknown = ({ refuse }: Exchange) => refuse(404);
    const registry = await startRegistry(unknown);
    const { firstFailure, shows, clock } = startFeed({
      discovery: { type: 'eureka', url: registry.url },
    });
    assert.match(await firstFailure(), /not registered, or the URL lacks/);
    registry.handle = serve;
    await shows('10.0.0.1:7001');
    registry.handle = unknown;
    clock.advance(INTERVAL);
    await shows();
  });
});
