/** The time to import the package and to the first reply, and the cost of one change in a big list. */
import { execFileSync } from 'node:child_process';
import { setTimeout } from 'node:timers/promises';
import * as grpc from '@grpc/grpc-js';
import { ribbon } from 'grpc-ribbon';
import { insecure } from '../test/support/client';
import { Echo, unary } from '../test/support/echo';
import { Child } from './support/child';
import { printTable, quantile } from './support/report';

const ROUNDS = 11;

function coldStart(addresses: string[], ours: boolean): number[] {
  const path = (name: string) => JSON.stringify(require.resolve(name));
  const config = { loadBalancingConfig: [ours ? { ribbon: {} } : { round_robin: {} }] };
  const script = `
    const times = [performance.now()];
    const grpc = require(${path('@grpc/grpc-js')});
    const ribbon = ${ours} && require(${path('grpc-ribbon')}).ribbon;
    const imported = performance.now() - times[0];
    const { Echo } = require(${path('../test/support/echo')});
    const began = performance.now();
    const config = ${JSON.stringify(JSON.stringify(config))};
    const options = ribbon ? ribbon(config) : { 'grpc.service_config': config };
    new Echo('ipv4:${addresses.join()}', grpc.credentials.createInsecure(), options).Read({}, (error) => {
      console.log(imported, performance.now() - began);
      process.exit(error ? 1 : 0);
    });`;
  return execFileSync(process.execPath, ['-e', script], { encoding: 'utf8' })
    .split(' ')
    .map(Number);
}

/** The same resolver feeds both balancers. Timed: from its answer until the loop is free again. */
async function listChange(addresses: string[], ours: boolean): Promise<number> {
  let answer!: (list: string[]) => number;
  class Scripted {
    constructor(_: unknown, listener: grpc.experimental.ResolverListener) {
      answer = (list) => {
        const endpoints = list.map((address) => ({
          addresses: [{ host: '127.0.0.1', port: Number(address.split(':')[1]) }],
        }));
        const began = performance.now();
        listener(grpc.experimental.statusOrFromValue(endpoints), {}, null, '');
        return began;
      };
    }
    updateResolution() {}
    destroy() {}
    static getDefaultAuthority = () => 'bench';
  }
  grpc.experimental.registerResolver('scripted', Scripted);
  const stock = { 'grpc.service_config': '{"loadBalancingConfig":[{"round_robin":{}}]}' };
  const client = new Echo(
    'scripted:bench',
    insecure,
    ours ? ribbon({ loadBalancingConfig: [{ ribbon: { connectTimeout: '30s' } }] }) : stock,
  );
  answer(addresses.slice(0, 1000));
  await unary(client, 'Read');
  await setTimeout(3000);
  const times: number[] = [];
  for (let round = 1; round <= 2 * ROUNDS; round++) {
    const list = addresses.slice(round, round + 1000);
    const began = answer(list);
    await new Promise((resolve) => process.nextTick(resolve));
    times.push(performance.now() - began);
    await unary(client, 'Read');
    await setTimeout(50);
  }
  client.close();
  return quantile(times, 0.5);
}

export async function run(): Promise<void> {
  const server = new Child(require.resolve('./cost/echo-process'));
  const addresses = await server.ask<string[]>({ instances: 1000 + 2 * ROUNDS });
  const row = (name: string, stock: number, ours: number) => [
    name,
    stock.toFixed(1),
    ours.toFixed(1),
    (ours / stock).toFixed(2),
  ];
  const rows: string[][] = [];
  for (const size of [3, 1000]) {
    const runs = Array.from({ length: ROUNDS }, () =>
      [false, true].map((ours) => coldStart(addresses.slice(0, size), ours)),
    );
    const medians = (figure: number) =>
      [0, 1].map((side) =>
        quantile(
          runs.map((pair) => pair[side][figure]),
          0.5,
        ),
      ) as [number, number];
    if (size === 3) rows.push(row('Import, grpc-js included', ...medians(0)));
    rows.push(row(`First reply, ${size} instances`, ...medians(1)));
  }
  rows.push(
    row(
      'One of 1,000 instances changes',
      await listChange(addresses, false),
      await listChange(addresses, true),
    ),
  );
  await server.kill();
  printTable(['Milliseconds', 'round_robin', 'grpc-ribbon', 'Ratio'], rows);
}
