import dns from 'node:dns/promises';
import type { Lookup } from './source';

// These lookups cannot be cancelled, and share a few threads with the whole process.
const MAX_AT_ONCE = 8;

/** Looks names up as any program would, with the hosts file and the search domains. */
export function systemLookup(): Lookup {
  const waiting = new Set<() => void>();
  let running = 0;

  function passTurn(): void {
    const [next] = waiting;
    if (!next) running--;
    else if (waiting.delete(next)) next();
  }

  return async (name, signal) => {
    if (running < MAX_AT_ONCE) running++;
    else await new Promise<void>((resolve) => waiting.add(resolve));
    try {
      signal.throwIfAborted();
      return (await dns.lookup(name, { all: true })).map((found) => found.address);
    } finally {
      passTurn();
    }
  };
}
