import type { Clock } from '../support/clock';

/** Waits without keeping the process alive. Rejects when `signal` aborts. */
export async function pause(delayMs: number, clock: Clock, signal: AbortSignal): Promise<void> {
  if (delayMs > 0 && !signal.aborted) {
    await new Promise<void>((resolve) => {
      const timer = clock.after(delayMs, end).unref();
      signal.addEventListener('abort', end);
      function end(): void {
        timer.cancel();
        signal.removeEventListener('abort', end);
        resolve();
      }
    });
  }
  signal.throwIfAborted();
}
