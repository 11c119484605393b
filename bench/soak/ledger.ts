/** The servers' own record of the writes that they ran, one file each. */
import { openSync, readdirSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';

/** An entry is with the kernel before the handler goes on, so SIGKILL cannot lose it. */
export function openLedger(folder: string, server: string): (call: number) => void {
  const file = openSync(join(folder, server), 'a');
  return (call) => void writeSync(file, Uint32Array.of(call));
}

/** How often each of the first `calls` calls ran, over all servers. */
export function countRuns(folder: string, calls: number): Uint8Array {
  const runs = new Uint8Array(calls);
  for (const server of readdirSync(folder)) {
    const { buffer } = Uint8Array.from(readFileSync(join(folder, server)));
    for (const call of new Uint32Array(buffer)) runs[call]++;
  }
  return runs;
}
