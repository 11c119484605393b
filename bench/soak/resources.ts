import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { queryObjects } from 'node:v8';

export interface Resources {
  heapMiB: number;
  /** All open descriptors, of which only sockets come and go. */
  sockets: number;
  /** Pending timers, found on the heap, so that unref'd ones and grpc-js's count too. */
  timers: number;
}

// Code is still being optimised after the first sample, and an ejection may be running out.
const SLACK: Resources = { heapMiB: 3, sockets: 0, timers: 4 };
const SETTLING_TRIES = 20;

const Timeout = setTimeout(() => {}).constructor;

export function measure(): Resources {
  // This collects all garbage first.
  const all = queryObjects(Timeout, { format: 'summary' });
  const timers = all.filter((summary) => summary.includes('_destroyed: false')).length;
  const heapMiB = process.memoryUsage().heapUsed / 2 ** 20;
  return { heapMiB, sockets: readdirSync('/dev/fd').length, timers };
}

export function grown(before: Resources, after: Resources): (keyof Resources)[] {
  const kinds = Object.keys(SLACK) as (keyof Resources)[];
  return kinds.filter((kind) => after[kind] > before[kind] + SLACK[kind]);
}

/** Sockets take a moment to close. A leak is what is still there ten seconds later. */
export async function measureSettled(before: Resources): Promise<Resources> {
  let now = measure();
  for (let tries = 0; tries < SETTLING_TRIES && grown(before, now).length > 0; tries++) {
    await sleep(500);
    now = measure();
  }
  return now;
}
