/** What the examples share: their servers, from the command line, and the calls that they make. */
import type { ServiceConfig } from 'grpc-ribbon';

const listOfServers = process.argv.slice(2);

export const config = {
  loadBalancingConfig: [{ ribbon: { rule: 'RoundRobinRule', listOfServers } }],
} satisfies ServiceConfig;

type StockCall = (request: { sku: string }) => Promise<{ server: string } | undefined>;

/** Looks an item up, then takes one, and prints the server that answered or the error. */
export async function order(stock: { get: StockCall; take: StockCall }): Promise<void> {
  for (const method of ['get', 'take'] as const) {
    const outcome = await stock[method]({ sku: 'apple' }).then(
      (level) => `answered by ${level?.server}`,
      (error: Error) => error.message,
    );
    console.log(`${method}: ${outcome}`);
  }
}
