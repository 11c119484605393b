import { setTimeout } from 'node:timers/promises';
import type { StockClient } from './stock';

export const CALLS_PER_SECOND = 100;
export const DEADLINE_MS = 1000;

/** One client's results in one phase. */
export class Tally {
  failures = 0;
  private readonly latencies: number[] = [];
  private readonly answers = new Map<string, number>();

  constructor(
    readonly name: string,
    private readonly client: StockClient,
  ) {}

  call(): Promise<void> {
    const startedAt = performance.now();
    const options = { deadline: Date.now() + DEADLINE_MS };
    return new Promise((resolve) => {
      this.client.Get({ sku: this.name }, options, (_error, reply) => {
        this.latencies.push(performance.now() - startedAt);
        if (reply) this.answers.set(reply.server, (this.answers.get(reply.server) ?? 0) + 1);
        else this.failures++;
        resolve();
      });
    });
  }

  get calls(): number {
    return this.latencies.length;
  }

  /** The part of the calls that this server answered. */
  share(server: string): number {
    return (this.answers.get(server) ?? 0) / Math.max(1, this.calls);
  }

  p99(): number {
    return this.latencies.toSorted((a, b) => a - b)[Math.ceil(this.calls * 0.99) - 1] ?? 0;
  }
}

/** Sends at a fixed rate, however slow the answers are, and then waits for the last of them. */
export async function sendLoad(tallies: readonly Tally[], seconds: number): Promise<void> {
  const calls: Promise<void>[] = [];
  const startedAt = performance.now();
  for (let sent = 0; sent < seconds * CALLS_PER_SECOND; sent++) {
    const wait = startedAt + (sent * 1000) / CALLS_PER_SECOND - performance.now();
    if (wait > 0) await setTimeout(wait);
    // The clients take turns to go first.
    for (const tally of sent % 2 ? tallies : tallies.toReversed()) calls.push(tally.call());
  }
  await Promise.all(calls);
}
