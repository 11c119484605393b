import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import type { AddressInfo, Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { afterTest } from '../support/cleanup';
import { fromRoot } from '../support/paths';
import { runNode } from '../support/run';
import { startStockServers } from '../support/stock-servers';

describe('the client examples', () => {
  for (const example of ['proto-loader', 'ts-proto', 'nice-grpc', 'nestjs']) {
    it(`${example} retries a failed read, sends a failed write once, and exits`, async () => {
      const { addresses, calls } = await startStockServers(3, { failFirst: true });
      const program = require.resolve(`../../examples/clients/${example}.js`);
      const [get, take] = (await runNode([program, ...addresses])).split('\n');
      assert.deepEqual(
        calls.map((call) => call.method),
        ['Get', 'Get', 'Take'],
      );
      assert.equal(get, `get: answered by ${calls[1]!.server}`);
      assert.match(take!, /^take: .*UNAVAILABLE: not now/);
    });
  }

  it('are answered by examples/servers.mjs', async () => {
    const servers = runNode([fromRoot('examples/servers.mjs'), '0']);
    const firstLine = once(createInterface(servers.child.stdout!), 'line');
    const [line] = await Promise.race([firstLine, servers]);
    const address = line.split(' ').at(-1);
    const output = await runNode([require.resolve('../../examples/clients/ts-proto.js'), address]);
    assert.equal(output, `get: answered by ${address}\ntake: answered by ${address}\n`);
  });
});

// Importing nice-grpc replaces grpc-js's connector for good, so this runs in a process of its own.
describe("connectTimeout beside nice-grpc's own connection timeout", () => {
  for (const credentials of ['createInsecure', 'createSsl']) {
    it(`closes the socket of a mute peer (${credentials})`, async () => {
      const peer = createServer().listen(0, '127.0.0.1');
      afterTest(() => peer.close());
      await once(peer, 'listening');
      const address = `127.0.0.1:${(peer.address() as AddressInfo).port}`;
      // The client lives until the peer has seen its first socket close, and nice-grpc's own
      // timeout is out of reach, so only ours can have closed it.
      const program = `
        require(${JSON.stringify(require.resolve('nice-grpc'))});
        const grpc = require(${JSON.stringify(require.resolve('@grpc/grpc-js'))});
        const { createChannel } = require(${JSON.stringify(require.resolve('../../src'))});
        const ribbon = { listOfServers: ['${address}'], connectTimeout: '300ms' };
        const channel = createChannel('ribbon:///stock', grpc.credentials.${credentials}(),
          { loadBalancingConfig: [{ ribbon }] },
          { services: [], channelOptions: { 'grpc.min_reconnect_backoff_ms': 3600000 } });
        process.stdin.resume().on('end', () => {
          console.log(channel.snapshot().instances[0].connectTimeouts);
          channel.close();
        });`;
      const running = runNode(['-e', program]);
      const [socket] = (await once(peer, 'connection')) as [Socket];
      await new Promise((resolve) => socket.resume().on('error', resolve).on('close', resolve));
      running.child.stdin!.end();
      assert.ok(Number(await running) >= 1);
    });
  }
});
