/** Makes two calls, the second of which has to wait, and never closes its client. */
import { credentials } from '@grpc/grpc-js';
import { ribbon } from '../../../src';
import { Echo, unary } from '../../support/echo';

const limits = [
  { type: 'tokenBucket', rate: 2, burst: 1, maxWait: '5s' },
  { type: 'system', maxCpu: 1, maxEventLoopDelay: '60s' },
  { type: 'adaptiveConcurrency' },
];
const config: any = {
  loadBalancingConfig: [{ ribbon: { listOfServers: [process.argv[2]] } }],
  methodConfig: [{ name: [{}], ribbon: { limits } }],
};
const client = new Echo('ribbon:///echo', credentials.createInsecure(), ribbon(config));

for (const id of ['first', 'second']) {
  void unary(client, 'Read', { id }).then((reply) => console.log(reply.id));
}
