import assert from 'node:assert/strict';
import { runNode } from '../support/run';
import { startServers } from '../support/servers';

/** Makes a call, changes the list and then the rule, and gives what grpc-js's logger was told. */
async function logUnder(env: object, [a, b]: string[]): Promise<string[]> {
  const from = (name: string) => `require(${JSON.stringify(require.resolve(name))})`;
  const script = `
    const grpc = ${from('@grpc/grpc-js')};
    grpc.setLogger({ error: console.log });
    const { Echo, unary } = ${from('../support/echo')};
    const config = (rule, listOfServers) => ({ loadBalancingConfig: [{ ribbon: { rule, listOfServers } }] });
    const options = ${from('../../src')}.ribbon(config('RandomRule', '${a}'));
    const client = new Echo('ribbon:///echo', grpc.credentials.createInsecure(), options);
    (async () => {
      for (const rule of ['RandomRule', 'RandomRule', 'RoundRobinRule']) {
        await unary(client, 'Read');
        client.getChannel().updateConfig(config(rule, '${a},${b}'));
      }
      await unary(client, 'Read');
      client.close();
    })();`;
  const output = await runNode(['-e', script], { env: { ...env } });
  return output.match(/(?<=ribbon:\/\/\/echo: ).*/g) ?? [];
}

describe('the log', () => {
  it('has the rule and the instances whenever they change, under GRPC_TRACE=ribbon', async () => {
    const { addresses } = await startServers(2);
    assert.deepEqual(await logUnder({ GRPC_TRACE: 'ribbon' }, addresses), [
      `RandomRule over 1 instances: ${addresses[0]}`,
      `RandomRule over 2 instances: ${addresses.join(', ')}`,
      `RoundRobinRule over 2 instances: ${addresses.join(', ')}`,
    ]);
    assert.deepEqual(await logUnder({ GRPC_VERBOSITY: 'DEBUG' }, addresses), []);
  });
});
