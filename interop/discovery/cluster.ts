import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { until } from '../../test/support/until';
import { freePorts, scratchFolder, startProgram } from '../support/programs';
import type { Program } from '../support/programs';

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

/** etcd and kube-apiserver on loopback, with RBAC. Each user's token is the user's name. */
export async function startCluster() {
  const [client, peer, port] = await freePorts(3);
  const folder = scratchFolder();
  const [etcdUrl, peerUrl] = [client, peer].map((number) => `http://127.0.0.1:${number}`);
  const url = `https://127.0.0.1:${port}`;
  const caFile = join(folder, 'apiserver.crt');
  const write = (name: string, content: string | Buffer) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const key = write('sa.key', privateKey.export({ type: 'pkcs1', format: 'pem' }));
  const users = write(
    'users.csv',
    'admin,admin,1,system:masters\nreader,reader,2\nnobody,nobody,3\n',
  );
  const flags = (values: object) =>
    Object.entries(values).map(([name, value]) => `--${name}=${value}`);

  const etcd = startProgram(
    'etcd',
    flags({
      'data-dir': join(folder, 'etcd'),
      'listen-client-urls': etcdUrl,
      'advertise-client-urls': etcdUrl,
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': `default=${peerUrl}`,
    }),
  );
  let apiServer: Program;

  async function call(method: string, path: string, body?: object, user = 'admin') {
    const headers = { authorization: `Bearer ${user}`, 'content-type': 'application/json' };
    const outgoing = request(url + path, {
      method,
      headers,
      ca: readFileSync(caFile),
      agent: false,
    });
    const [response] = await once(outgoing.end(JSON.stringify(body)), 'response');
    const reply = await text(response);
    assert.ok(response.statusCode < 300, reply);
  }

  const cluster = {
    url,
    caFile,
    call,
    tokenFile: (user: string) => write(`${user}.token`, `${user}\n`),
    allows: (path: string, user?: string) =>
      until(
        () =>
          call('GET', path, undefined, user).then(
            () => true,
            () => false,
          ),
        90_000,
      ),
    async start() {
      apiServer = startProgram(
        'kube-apiserver',
        flags({
          'etcd-servers': etcdUrl,
          'bind-address': '127.0.0.1',
          'advertise-address': '127.0.0.1',
          'secure-port': port,
          'endpoint-reconciler-type': 'none',
          'cert-dir': folder,
          'token-auth-file': users,
          'authorization-mode': 'RBAC',
          'service-account-key-file': key,
          'service-account-signing-key-file': key,
          'service-account-issuer': url,
          'service-cluster-ip-range': '10.0.0.0/24',
          profiling: false,
        }),
      );
      await until(() => apiServer.output().includes('Serving securely'), 90_000);
      await cluster.allows('/readyz');
      await cluster.allows('/api/v1/namespaces/default');
    },
    stop: () => apiServer.stop(),
    close: () => Promise.all([apiServer.stop(), etcd.stop()]),
  };
  await cluster.start();
  return cluster;
}
