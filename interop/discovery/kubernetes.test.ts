import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import fs from 'node:fs/promises';
import { basename } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { replace, startFeed } from '../../test/resolver/feed';
import { slice } from '../../test/resolver/replies';
import { fromRoot } from '../../test/support/paths';
import { startServers } from '../../test/support/servers';
import type { TestServer } from '../../test/support/servers';
import { startCluster } from './cluster';
import type { Cluster } from './cluster';
import { followUnderLoad } from './scenario';

const SLICES = '/apis/discovery.k8s.io/v1/namespaces/shop/endpointslices';
const RBAC = '/apis/rbac.authorization.k8s.io/v1/namespaces/shop';

function sliceOf(service: string, name: string, endpoints: unknown[], fields: object = {}) {
  const metadata = { name, labels: { 'kubernetes.io/service-name': service } };
  return slice(name, endpoints, { metadata, ...fields });
}

describe('discovery through kube-apiserver', () => {
  let cluster: Cluster;
  let discovery: object;

  before(async () => {
    cluster = await startCluster();
    const { url, caFile } = cluster;
    discovery = {
      type: 'kubernetes',
      namespace: 'shop',
      url,
      caFile,
      tokenFile: cluster.tokenFile('reader'),
    };
    await cluster.call('POST', '/api/v1/namespaces', { metadata: { name: 'shop' } });
    // The reader gets exactly the Role that the manual gives.
    const manual = readFileSync(fromRoot('docs/discovery.md'), 'utf8');
    const documents = parseAllDocuments(/```yaml\n(.*?)```/s.exec(manual)![1]);
    const [role, binding] = documents.map((document) => document.toJS());
    binding.subjects.push({ kind: 'User', name: 'reader' });
    await cluster.call('POST', `${RBAC}/roles`, role);
    await cluster.call('POST', `${RBAC}/rolebindings`, binding);
    await cluster.allows(SLICES, 'reader');
  });
  after(() => cluster.close());

  it('follows a Service with no failed call', async () => {
    const { servers } = await startServers(4);
    let listed: TestServer[] = [];
    async function list(wanted: TestServer[]) {
      for (const { port } of wanted.filter((server) => !listed.includes(server))) {
        // Only an FQDN slice may hold a loopback address.
        const fields = { addressType: 'FQDN', ports: [{ port }] };
        await cluster.call('POST', SLICES, sliceOf('echo', `echo-${port}`, ['127.0.0.1'], fields));
      }
      for (const { port } of listed.filter((server) => !wanted.includes(server))) {
        await cluster.call('DELETE', `${SLICES}/echo-${port}`);
      }
      listed = wanted;
    }
    const registry = { ...cluster, list };
    await followUnderLoad({ registry, servers, balancer: { discovery }, firstCallWithin: 1000 });
  });

  // With no channel, so that nothing dials these addresses.
  it('reads zones, named ports, conditions and dual-stack pods', async () => {
    const ports = [
      { name: 'http', port: 80 },
      { name: 'rpc', port: 7001 },
    ];
    const targetRef = { kind: 'Pod', name: 'stock-0' };
    const v4 = (conditions: object) =>
      sliceOf(
        'stock',
        'v4',
        [
          { ip: '10.1.0.1', zone: 'a', targetRef },
          { ip: '10.1.0.2', conditions },
        ],
        { ports },
      );
    const v6 = sliceOf('stock', 'v6', [{ ip: 'fd00:1::1', targetRef }], {
      ports,
      addressType: 'IPv6',
    });
    for (const body of [v4({ ready: false }), v6, sliceOf('stock', 'empty', [])]) {
      await cluster.call('POST', SLICES, body);
    }
    const { shows, lists } = startFeed({ discovery: { ...discovery, portName: 'rpc' } });
    await shows('10.1.0.1:7001');
    const sockets = ['10.1.0.1', 'fd00:1::1'].map((host) => ({ host, port: 7001 }));
    assert.deepEqual(lists, [[{ address: '10.1.0.1:7001', sockets, weight: 1, zone: 'a' }]]);
    await cluster.call('PUT', `${SLICES}/v4`, v4({ ready: true }));
    await shows('10.1.0.1:7001', '10.1.0.2:7001');
    await cluster.call(
      'PUT',
      `${SLICES}/v4`,
      v4({ ready: false, serving: true, terminating: true }),
    );
    await shows('10.1.0.1:7001');
  });

  it('needs no settings in a pod', async () => {
    await cluster.call('POST', SLICES, sliceOf('own', 'own', ['10.2.0.1']));
    const port = new URL(cluster.url).port;
    replace(process, 'env', {
      KUBERNETES_SERVICE_HOST: '127.0.0.1',
      KUBERNETES_SERVICE_PORT: port,
    });
    const mounted: any = {
      token: 'reader',
      namespace: 'shop',
      'ca.crt': readFileSync(cluster.caFile),
    };
    replace(fs, 'readFile', async (path: string) => mounted[basename(path)]);
    await startFeed({ discovery: { type: 'kubernetes' }, serviceName: 'own' }).shows(
      '10.2.0.1:7001',
    );
  });

  it('names the Role that is missing', async () => {
    const tokenFile = cluster.tokenFile('nobody');
    const reason = await startFeed({ discovery: { ...discovery, tokenFile } }).firstFailure();
    assert.match(reason, /403.*Role in namespace shop.*"list" and "watch" on "endpointslices"/);
  });

  it('refuses a certificate that it cannot verify', async () => {
    const reason = await startFeed({
      discovery: { ...discovery, caFile: undefined },
    }).firstFailure();
    assert.match(reason, /self.signed certificate/);
  });
});
