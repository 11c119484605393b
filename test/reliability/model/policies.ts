export type Choose = <Item>(...items: Item[]) => Item;

/** A random method config, and the most attempts that it allows an idempotent call. */
export function drawPolicy(choose: Choose, methods: readonly string[]) {
  const here = choose(0, 0, 1, 2);
  const moves = choose(0, 1, 1, 2);
  const hedges = choose(0, 0, 1, 2);
  const ribbon = {
    readTimeout: choose(0, '1s'),
    limits: choose<object[]>(
      [],
      [{ type: 'concurrency', limit: 2, maxWait: '5s' }],
      [{ type: 'tokenBucket', rate: 5, burst: 1, maxWait: '1s' }],
    ),
  };
  const entry = {
    name: methods.map((method) => ({ service: 'ribbon.test.Echo', method })),
    ...choose({}, { timeout: '3s' }),
  };
  if (choose(true, false, false, false)) {
    const retryPolicy = {
      maxAttempts: moves + 2,
      initialBackoff: '0.02s',
      maxBackoff: '1s',
      backoffMultiplier: 2,
      retryableStatusCodes: ['UNAVAILABLE'],
    };
    return { entry: { ...entry, ribbon, retryPolicy }, retried: moves + 2, hedges: 0 };
  }
  const retries = {
    maxAutoRetries: here,
    maxAutoRetriesNextServer: moves,
    ...(hedges > 0 ? { hedge: { delay: 20, maxAttempts: hedges + 1 } } : {}),
  };
  return {
    entry: { ...entry, ribbon: { ...ribbon, ...retries } },
    retried: (here + 1) * (moves + 1),
    hedges,
  };
}
