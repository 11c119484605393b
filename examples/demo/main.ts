/** Sends the same load through grpc-js's round_robin and grpc-ribbon, while servers misbehave. */
import { ribbonClient, roundRobinClient } from './clients';
import { startInstance } from './fleet';
import { CALLS_PER_SECOND, DEADLINE_MS, sendLoad, Tally } from './load';
import { paint, print, showWhile, table } from './screen';
import { exportsTraces, retriedCall, tracerProvider } from './traces';

async function main(): Promise<void> {
  print(
    paint('bold', "grpc-ribbon beside grpc-js's round_robin"),
    `Each client sends ${CALLS_PER_SECOND} calls/s with a ${DEADLINE_MS / 1000} s deadline, and may retry a call once.`,
  );
  const fleet = await Promise.all([
    startInstance('A'),
    startInstance('B'),
    startInstance('C'),
    startInstance('D'),
  ]);
  const [, b, c] = fleet;
  const names = fleet.map(({ name }) => name);
  const addresses = fleet.map(({ address }) => address);
  print(paint('dim', `Servers: ${fleet.map(({ name, pid }) => `${name} pid ${pid}`).join(', ')}`));

  const clients = Object.entries({
    round_robin: roundRobinClient(addresses),
    'grpc-ribbon': ribbonClient(addresses, tracerProvider),
  });
  const newTallies = (): Tally[] => clients.map(([name, client]) => new Tally(name, client));
  const phase = (title: string, seconds: number, troubled: Record<string, string>) => {
    const tallies = newTallies();
    print('', paint('bold', title));
    return showWhile(sendLoad(tallies, seconds), () => table(names, troubled, tallies));
  };

  // Not counted, so that neither client is charged for connecting or for cold code.
  await sendLoad(newTallies(), 1);
  await phase("1. All is well: each server's share of the calls", 3, {});
  b.order({ type: 'slow', factor: 20 });
  await phase('2. B turns twenty times slower', 5, { B: 'slow' });
  c.order({ type: 'die' });
  await phase('3. C is killed, with calls of both clients in flight', 4, { B: 'slow', C: 'dead' });

  print('', ...retriedCall(fleet));
  for (const [, client] of clients) client.close();
  await Promise.all(fleet.map((instance) => instance.stop()));
  await tracerProvider.shutdown().then(
    () => exportsTraces && print('', 'Traces were exported as the service grpc-ribbon-demo.'),
    (error: unknown) => print('', `Traces could not be exported: ${String(error)}`),
  );
}

// The reader has gone, as after `npm run demo | head`.
process.stdout.on('error', () => process.exit());

main().catch((error: unknown) => {
  console.error(error);
  process.exit(1);
});
