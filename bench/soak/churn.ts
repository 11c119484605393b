import { setImmediate } from 'node:timers/promises';
import { credentials } from '@grpc/grpc-js';
import { ribbon } from 'grpc-ribbon';
import { Echo, unary } from '../../test/support/echo';
import type { Member } from './member';

const AT_ONCE = 20;

/** The moments at which a client may be closed. */
const LIVES: ((client: any) => Promise<unknown>)[] = [
  async (client) => client.close(),
  (client) => setImmediate().then(() => client.close()),
  (client) => closeDuringCall(client),
  (client) => unary(client, 'Read').then(() => client.close()),
  (client) => unary(client, 'Read').then(() => closeDuringCall(client)),
];

async function closeDuringCall(client: any): Promise<void> {
  const ended = unary(client, 'Read').catch(() => {});
  await setImmediate();
  client.close();
  await ended;
}

/** Makes and closes `count` clients, each with the parts that own timers. */
export async function churn(members: readonly Member[], count: number): Promise<void> {
  const policy = { hedge: {}, limits: [{ type: 'tokenBucket', rate: 1000 }] };
  let made = 0;
  const loop = async () => {
    while (made < count) {
      const number = made++;
      const { address } = members[Math.floor(number / LIVES.length) % members.length];
      const config: any = {
        loadBalancingConfig: [{ ribbon: { listOfServers: [address], connectTimeout: '30s' } }],
        methodConfig: [{ name: [{}], timeout: '60s', ribbon: policy }],
      };
      const client = new Echo('ribbon:///soak', credentials.createInsecure(), ribbon(config));
      await LIVES[number % LIVES.length](client);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, loop));
}
