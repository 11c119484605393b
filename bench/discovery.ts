/** Times one change in a list of 5,000 instances, from the source to the feed's listener. */
import { once } from 'node:events';
import { mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import * as v from 'valibot';
import { ServerFeed } from '../src/resolver/server-feed';
import { discoverySchema } from '../src/resolver/settings';
import { systemClock } from '../src/support/clock';
import { consulInstance, slice, sliceList, watchEvent } from '../test/resolver/replies';

const INSTANCES = 5000;
const SLICE_SIZE = 100;
const CHANGES = 11;

/** The fleet after `changes` replacements of its first instance. Nothing dials these addresses. */
function fleet(changes: number): string[] {
  return Array.from({ length: INSTANCES }, (_, index) =>
    index === 0 ? `10.1.0.${changes}` : `10.0.${index >> 8}.${index & 255}`,
  );
}

interface Subject {
  discovery: object;
  /** Does the registry's own work, and returns the step that makes the change visible. */
  prepare(ips: string[]): () => void;
  close(): void;
}

/** Answers the first request with `list`, and holds each later one open. */
async function serve(list: unknown) {
  let held: ServerResponse;
  const server = createServer((request, response) => {
    if (/[?&](watch|index)=/.test(request.url!)) held = response;
    else response.writeHead(200, { 'x-consul-index': 1 }).end(JSON.stringify(list));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, held: () => held, close: () => server.close().closeAllConnections() };
}

async function kubernetes(): Promise<Subject> {
  const sliceOf = (ips: string[], index: number) => {
    const own = ips.slice(index * SLICE_SIZE, (index + 1) * SLICE_SIZE);
    return slice(
      `stock-${index}`,
      own.map((ip) => ({ ip, zone: 'a', targetRef: { uid: ip } })),
    );
  };
  const slices = Array.from({ length: INSTANCES / SLICE_SIZE }, (_, index) =>
    sliceOf(fleet(0), index),
  );
  const { url, held, close } = await serve(sliceList(...slices));
  return {
    discovery: { type: 'kubernetes', url, namespace: 'shop' },
    prepare(ips) {
      const event = watchEvent('MODIFIED', sliceOf(ips, 0));
      return () => held().write(event);
    },
    close,
  };
}

async function consul(): Promise<Subject> {
  const { url, held, close } = await serve(fleet(0).map((ip) => consulInstance(ip)));
  let index = 1;
  return {
    discovery: { type: 'consul', url },
    prepare(ips) {
      const body = Buffer.from(JSON.stringify(ips.map((ip) => consulInstance(ip))));
      return () => held().writeHead(200, { 'x-consul-index': ++index }).end(body);
    },
    close,
  };
}

async function file(): Promise<Subject> {
  const folder = mkdtempSync(join(tmpdir(), 'grpc-ribbon-'));
  const path = join(folder, 'servers.json');
  function prepare(ips: string[]) {
    writeFileSync(`${path}.new`, JSON.stringify(ips.map((ip) => `${ip}:7001`)));
    return () => renameSync(`${path}.new`, path);
  }
  prepare(fleet(0))();
  return {
    discovery: { type: 'file', path },
    prepare,
    close: () => rmSync(folder, { recursive: true }),
  };
}

async function measure(subject: Subject): Promise<number[]> {
  let listener: { resolve(list: readonly unknown[]): void; reject(error: Error): void };
  const nextList = () =>
    new Promise<readonly unknown[]>((resolve, reject) => (listener = { resolve, reject }));
  const discovery = v.parse(discoverySchema, subject.discovery);
  const feed = new ServerFeed(
    { serviceName: 'stock', settings: { discovery, serverListRefreshInterval: 30_000 } },
    { clock: systemClock, random: Math.random, emit: () => {} },
    { servers: (list) => listener.resolve(list), failed: (why) => listener.reject(new Error(why)) },
  );
  // The feed itself would let the process end.
  const keepAlive = setInterval(() => {}, 1000);
  try {
    await nextList();
    const times: number[] = [];
    for (let change = 1; change <= CHANGES; change++) {
      const apply = subject.prepare(fleet(change));
      // Past the sources' pacing, and at a different point of the file's check each time.
      await setTimeout(400 + (200 * change) / CHANGES);
      const start = performance.now();
      apply();
      if ((await nextList()).length !== INSTANCES) throw new Error('The list is incomplete');
      times.push(performance.now() - start);
    }
    return times.sort((a, b) => a - b);
  } finally {
    clearInterval(keepAlive);
    feed.close();
    subject.close();
  }
}

export async function run(): Promise<void> {
  console.log('| One change among 5,000 instances | Median (ms) | Worst (ms) |');
  console.log('| --- | ---: | ---: |');
  for (const start of [kubernetes, consul, file]) {
    const times = await measure(await start());
    const [median, worst] = [CHANGES >> 1, -1].map((rank) => times.at(rank)?.toFixed(1));
    console.log(`| ${start.name} | ${median} | ${worst} |`);
  }
}

if (require.main === module) void run();
