interface IoRedisClient {
  evalsha: unknown;
  eval(script: string, keyCount: number, ...keysAndArguments: string[]): Promise<unknown>;
}

interface NodeRedisClient {
  evalSha: unknown;
  eval(script: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
}

/** A client or cluster from ioredis or node-redis. Its owner connects it and closes it. */
export type RedisClient = IoRedisClient | NodeRedisClient;

export function isRedisClient(value: unknown): value is RedisClient {
  return typeof (value as Partial<RedisClient> | null | undefined)?.eval === 'function';
}

/** Sends the script's text each time, so a restart or a new cluster node costs no second trip. */
export async function evaluate(
  client: RedisClient,
  script: string,
  key: string,
  values: string[],
): Promise<unknown> {
  return 'evalSha' in client
    ? client.eval(script, { keys: [key], arguments: values })
    : client.eval(script, 1, key, ...values);
}
