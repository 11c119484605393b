import assert from 'node:assert/strict';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterTest } from '../support/cleanup';
import { runConfined } from './run-confined';

describe("the confinement of the docs' examples", () => {
  /** Our own TCP and UDP servers on loopback, so that a hole in the confinement harms nobody. */
  async function startTargets() {
    const tcp = createServer((_request, response) => response.end()).listen(0, '127.0.0.1');
    const udp = createSocket('udp4').bind(0, '127.0.0.1');
    afterTest(() => [tcp.close(), udp.close()]);
    await Promise.all([once(tcp, 'listening'), once(udp, 'listening')]);
    const targets = { tcp: (tcp.address() as AddressInfo).port, udp: udp.address().port, hits: 0 };
    tcp.on('connection', () => targets.hits++);
    udp.on('message', () => targets.hits++);
    return targets;
  }

  const query = (resolver: string, call: string) =>
    `const r = new ${resolver}(); r.setServers(['127.0.0.1:UDP']); r.${call}`;

  for (const program of [
    `net.connect(TCP, '127.0.0.1')`,
    `new net.Socket().connect(TCP, '127.0.0.1')`,
    `tls.connect({ host: '127.0.0.1', port: TCP })`,
    `http2.connect('http://127.0.0.1:TCP')`,
    `fetch('http://127.0.0.1:TCP').catch(() => {})`,
    `dns.promises.lookup('localhost')`,
    query('dns.Resolver', `resolve4('stock.test', () => {})`),
    query('dns.promises.Resolver', `resolveSrv('stock.test')`),
    `dgram.createSocket('udp4').send('x', UDP, '127.0.0.1')`,
    `child_process.execFile(process.execPath, ['--version'])`,
  ]) {
    it(`stops ${program}`, async () => {
      const targets = await startTargets();
      const code = program.replace('TCP', `${targets.tcp}`).replace('UDP', `${targets.udp}`);
      await assert.rejects(runConfined(['-e', code], []), { stderr: /^The example tried to/ });
      assert.equal(targets.hits, 0);
    });
  }

  it('lets an example dial an allowed address', async () => {
    const { tcp } = await startTargets();
    const code = `fetch('http://127.0.0.1:${tcp}').then((reply) => console.log(reply.status))`;
    assert.equal(await runConfined(['-e', code], [`127.0.0.1:${tcp}`]), '200\n');
  });
});
