import { setTimeout } from 'node:timers/promises';

/** Waits for real I/O to make `condition` true. */
export async function until(condition: () => unknown, timeoutMs = 15_000): Promise<void> {
  const giveUpAt = performance.now() + timeoutMs;
  while (!(await condition())) {
    if (performance.now() > giveUpAt) throw new Error(`Never came true: ${condition.toString()}`);
    await setTimeout(1);
  }
}
