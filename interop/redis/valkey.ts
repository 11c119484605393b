import { join } from 'node:path';
import { Cluster, Redis } from 'ioredis';
import { createClient, createCluster } from 'redis';
import type { RedisClient } from '../../src';
import { afterTest } from '../../test/support/cleanup';
import { until } from '../../test/support/until';
import { freePorts, scratchFolder, startProgram } from '../support/programs';
import type { Program } from '../support/programs';

const host = '127.0.0.1';
const ignore = () => {};

export async function startValkey(port?: number, ...options: string[]) {
  port ??= (await freePorts(1))[0];
  const flags = ['--bind', host, '--port', String(port), '--save', '', '--dir', scratchFolder()];
  const program: Program = startProgram('valkey-server', [...flags, ...options]);
  afterTest(() => program.stop());
  await until(() => program.output().includes('Ready to accept'));
  const admin = new Redis(port, host).on('error', ignore);
  afterTest(() => admin.disconnect());
  return { port, program, admin };
}

/** Three masters that share the slots. */
export async function startCluster() {
  const ports = await freePorts(6);
  const nodes = await Promise.all(
    [0, 1, 2].map((index) =>
      startValkey(
        ports[index],
        ...['--cluster-enabled', 'yes', '--cluster-port', String(ports[index + 3])],
        ...['--cluster-config-file', join(scratchFolder(), 'nodes.conf')],
      ),
    ),
  );
  for (const [index, { admin }] of nodes.entries()) {
    await admin.call(
      'cluster',
      'addslotsrange',
      index * 5462,
      Math.min(16_383, index * 5462 + 5461),
    );
    await admin.call('cluster', 'meet', host, ports[0], ports[3]);
  }
  for (const { admin } of nodes) {
    await until(async () => (await admin.cluster('INFO')).includes('cluster_state:ok'), 60_000);
  }
  return nodes;
}

export interface Connection {
  redis: RedisClient;
  close(): void;
}

/** Each library with its default settings. That these compile shows that they fit with no cast. */
export const LIBRARIES = {
  async ioredis(port: number, cluster = false): Promise<Connection> {
    const redis = cluster ? new Cluster([{ host, port }]) : new Redis(port, host);
    redis.on('error', ignore);
    await redis.ping();
    return { redis, close: () => redis.disconnect() };
  },
  async 'node-redis'(port: number, cluster = false): Promise<Connection> {
    const url = `redis://${host}:${port}`;
    const redis = cluster ? createCluster({ rootNodes: [{ url }] }) : createClient({ url });
    redis.on('error', ignore);
    await redis.connect();
    return { redis, close: () => redis.destroy() };
  },
};
