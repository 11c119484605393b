import assert from 'node:assert/strict';
import { startFeed } from '../../test/resolver/feed';
import { afterTest } from '../../test/support/cleanup';
import { startServers } from '../../test/support/servers';
import type { TestServer } from '../../test/support/servers';
import { until } from '../../test/support/until';
import { freePorts, startProgram } from '../support/programs';
import type { Program } from '../support/programs';
import { followUnderLoad } from './scenario';

const token = 'token-of-this-test';
const SETTINGS = `disable_update_check=true connect{enabled=false}
  acl{enabled=true default_policy="deny" tokens{master="${token}" agent="${token}"}}`;

/** A development agent with ACLs on. It forgets everything when it stops. */
async function startConsul() {
  const [http, server, serf] = await freePorts(3);
  const url = `http://127.0.0.1:${http}`;
  let program: Program;
  const put = (path: string, body?: object) =>
    fetch(`${url}/v1/${path}`, {
      method: 'PUT',
      headers: { 'x-consul-token': token },
      body: JSON.stringify(body),
    });
  const consul = {
    url,
    async put(path: string, body?: object) {
      const response = await put(path, body);
      assert.ok(response.ok, await response.text());
    },
    async start() {
      const flags =
        'agent -dev -bind 127.0.0.1 -client 127.0.0.1 -node test -disable-host-node-id ' +
        `-http-port ${http} -server-port ${server} -serf-lan-port ${serf} ` +
        '-serf-wan-port -1 -dns-port -1 -grpc-port -1 -hcl';
      program = startProgram('consul', [...flags.split(' '), SETTINGS], {
        CHECKPOINT_DISABLE: '1',
      });
      await until(
        () =>
          put('kv/ready').then(
            (response) => response.ok,
            () => false,
          ),
        60_000,
      );
    },
    stop: () => program.stop(),
  };
  afterTest(consul.stop);
  await consul.start();
  return consul;
}

describe('discovery through Consul', () => {
  it('follows a service with no failed call', async () => {
    const { servers } = await startServers(4);
    const consul = await startConsul();
    let registered: TestServer[] = [];
    async function list(wanted: TestServer[]) {
      for (const { name, port } of wanted) {
        await consul.put('agent/service/register', { ID: name, Name: 'echo', Port: port });
      }
      for (const { name } of registered.filter((server) => !wanted.includes(server))) {
        await consul.put(`agent/service/deregister/${name}`);
      }
      registered = wanted;
    }
    const start = () => consul.start().then(() => list(registered));
    await followUnderLoad({
      registry: { list, start, stop: consul.stop },
      servers,
      balancer: { discovery: { type: 'consul', url: consul.url, token } },
      firstCallWithin: 1000,
    });
  });

  it('honours the tag, weights, zone, checks, datacenter and token', async () => {
    const { url, put } = await startConsul();
    await put('agent/service/register', { ID: 'untagged', Name: 'stock', Port: 1 });
    await put('agent/service/register', {
      ID: 'tagged',
      Name: 'stock',
      Address: '127.0.0.2',
      Port: 2,
      Tags: ['grpc v2'],
      Meta: { zone: 'b' },
      Weights: { Passing: 10, Warning: 3 },
      Check: { TTL: '10m', Status: 'passing' },
    });
    const discovery = { type: 'consul', url, token, tag: 'grpc v2', datacenter: 'dc1' };
    const { shows, reach, lists } = startFeed({ discovery });
    await shows('127.0.0.2:2');
    assert.deepEqual([lists.at(-1)![0].weight, lists.at(-1)![0].zone], [10, 'b']);
    await put('agent/check/warn/service:tagged');
    await reach(() => lists.at(-1)![0].weight === 3);
    await put('agent/check/fail/service:tagged');
    await shows();

    const failureWith = (change: object) =>
      startFeed({ discovery: { ...discovery, ...change } }).firstFailure();
    assert.match(await failureWith({ token: 'unknown' }), /403: the token must be valid/);
    assert.match(await failureWith({ datacenter: 'dc2' }), /500: .*datacenter/);
  });
});
