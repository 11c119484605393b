import assert from 'node:assert/strict';
import { readConsulReply } from '../../src/resolver/sources/consul';
import { until } from '../support/until';
import { INTERVAL, startFeed } from './feed';
import { startRegistry } from './registry';
import { consulInstance } from './replies';

describe('the Consul source', () => {
  it('reads addresses, ports, weights, zones and health', () => {
    const Weights = { Passing: 10, Warning: 2 };
    const servers = readConsulReply([
      consulInstance('', { Weights, Meta: { zone: 'a' } }),
      consulInstance('fd00::1', { Weights, Meta: { gRPC_port: '9090' } }, 'warning'),
      consulInstance('10.0.0.3', {}, 'critical'),
      { Node: { Address: 'n', Meta: { zone: 'b' } }, Service: { Port: 1 } },
    ]);
    assert.deepEqual(servers, [
      { address: '10.9.9.9:7001', weight: 10, zone: 'a' },
      { address: '[fd00::1]:9090', weight: 2, zone: undefined },
      { address: 'n:1', weight: 1, zone: 'b' },
    ]);
  });

  it("reads Spring Cloud's key=value tags where the metadata is silent", () => {
    const Tags = ['primary', 'secure=false', 'gRPC.port=9090', 'zone=a', 7];
    const servers = readConsulReply([
      consulInstance('10.0.0.1', { Tags }),
      consulInstance('10.0.0.2', { Tags, Meta: { grpc: '9091', zone: 'b' } }),
    ]);
    assert.deepEqual(servers, [
      { address: '10.0.0.1:9090', weight: 1, zone: 'a' },
      { address: '10.0.0.2:9091', weight: 1, zone: 'b' },
    ]);
  });

  it('gives every client the same order', async () => {
    const listed = ['10.0.0.2', '10.0.0.3', '10.0.0.1'].map((ip) => consulInstance(ip));
    const { url } = await startRegistry(({ reply }) => reply(listed, { 'x-consul-index': 5 }));
    const { addresses } = startFeed({ discovery: { type: 'consul', url } });
    await until(addresses);
    assert.deepEqual(addresses(), ['10.0.0.1:7001', '10.0.0.2:7001', '10.0.0.3:7001']);
  });

  it('fails, and lists nothing, when ACLs hide every instance', async () => {
    const headers = { 'x-consul-index': 5, 'x-consul-results-filtered-by-acls': 'true' };
    const registry = await startRegistry(({ reply }) => reply([], headers));
    const { lists, failures, shows } = startFeed({
      discovery: { type: 'consul', url: registry.url },
    });
    await until(() => lists.length + failures.length > 0);
    assert.deepEqual(lists, []);
    assert.match(failures[0], /service:read and node:read/);
    registry.handle = ({ reply }) => reply([consulInstance('10.0.0.1')], headers);
    await shows('10.0.0.1:7001');
  });

  it("sends the token as a header, and users' text as text", async () => {
    const { url, requests } = await startRegistry();
    const discovery = {
      type: 'consul',
      url: `${url}/at/`,
      token: 't\n',
      tag: 'a&b',
      datacenter: 'd',
    };
    startFeed({ discovery, serviceName: '../a?b' });
    await until(() => requests.length === 1);
    assert.equal(requests[0].url.pathname, '/at/v1/health/service/..%2Fa%3Fb');
    assert.deepEqual(requests[0].query, { tag: 'a&b', dc: 'd' });
    assert.equal(requests[0].headers['x-consul-token'], 't');
    assert.match(await startFeed({ discovery, serviceName: '..' }).firstFailure(), /not a usable/);
  });

  it('blocks on the last index, starts over when it goes back, and paces itself', async () => {
    const indexes = [7, 9, 3, 0];
    const { url, requests } = await startRegistry(({ reply }) => {
      if (indexes.length > 0) reply([], { 'x-consul-index': indexes.shift()! });
    });
    const { reach, clock } = startFeed({ discovery: { type: 'consul', url } });
    await reach(() => requests.length === 5);
    const sent = requests.map(({ query }) => query.index);
    assert.deepEqual([sent, clock.now()], [[undefined, '7', '9', '0', '1'], 800]);
  });

  it('polls when the index header is missing', async () => {
    const { url } = await startRegistry(({ reply }) => reply([consulInstance('10.0.0.1'), null]));
    const { shows, clock } = startFeed({ discovery: { type: 'consul', url } });
    await shows('10.0.0.1:7001');
    assert.equal(clock.next, INTERVAL);
  });
});
