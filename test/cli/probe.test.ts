import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { afterTest } from '../support/cleanup';
import { configOf } from '../support/client';
import { startServers } from '../support/servers';
import { cli, configFile } from './helpers';

// On a loaded machine the default could run out before a healthy server answers.
const connectTimeout = '15s';

describe('grpc-ribbon probe', () => {
  it('lists the instances of a ribbon: target, and makes no call', async () => {
    const { addresses, arrivals } = await startServers(2);
    const listOfServers = [addresses[0], { address: addresses[1], weight: 2, zone: '\x1b[2J' }];
    const limits = [{ type: 'tokenBucket', rate: 1, shared: true }];
    const path = configFile(configOf({ listOfServers, connectTimeout, rule: 'Mine' }, { limits }));
    const { code, out } = await cli('probe', 'ribbon:///echo', '--config', path, '--rule', 'Mine');
    assert.equal(code, 0);
    assert.deepEqual(
      out.split('\n').map((line) => line.split(/ +/)),
      [
        ['ADDRESS', 'STATE', 'WEIGHT', 'ZONE'],
        [addresses[0], 'ready', '1', '-'],
        [addresses[1], 'ready', '2', '\\u001b[2J'],
      ],
    );
    assert.equal(arrivals.length, 0);
  });

  it('exits 1 and gives the cause when an instance is down', async () => {
    const { servers, addresses } = await startServers(2);
    servers[1].kill();
    const path = configFile(configOf({ connectTimeout }));
    const { code, out } = await cli(
      'probe',
      `ipv4:${addresses.join()}`,
      '--config',
      path,
      '--json',
    );
    const { ok, instances } = JSON.parse(out);
    assert.deepEqual(
      [code, ok, instances.map(({ state }) => state)],
      [1, false, ['ready', 'down']],
    );
    assert.match(instances[1].error, /ECONNREFUSED/);
  });

  it('uses TLS when told to', async () => {
    const { addresses } = await startServers(1);
    const { code, out } = await cli('probe', addresses[0], '--tls');
    assert.equal(code, 1);
    assert.match(out, / down /);
  });

  it('stops at its timeout', async () => {
    const mute = createServer((socket) => afterTest(() => socket.on('error', () => {}).destroy()));
    await once(mute.listen(0, '127.0.0.1'), 'listening');
    afterTest(() => void mute.close());
    const path = configFile(
      configOf({ connectTimeout, listOfServers: `127.0.0.1:${(mute.address() as any).port}` }),
    );
    const { code, out } = await cli(
      'probe',
      'ribbon:///echo',
      '--config',
      path,
      '--timeout',
      '200ms',
    );
    assert.equal(code, 1);
    assert.match(out, / connecting /);
  });

  it('says why there is no instance', async () => {
    const path = configFile(
      configOf({ discovery: { type: 'file', path: 'missing-servers.json' } }),
    );
    const { code, err } = await cli('probe', 'ribbon:///echo', '--config', path);
    assert.equal(code, 1);
    assert.match(err, /missing-servers\.json[^]*no instance of ribbon:\/\/\/echo was found/);
  });
});
