import assert from 'node:assert/strict';
import { ConfigError } from '../../src';
import { configOf, createClient } from '../support/client';

describe('settings of limits and breakers', () => {
  const bucket = { type: 'tokenBucket', rate: 5 };
  const faults: [object, string, RegExp][] = [
    [{ ...bucket, rate: 0 }, '.rate', /0/],
    [{ ...bucket, burst: 0.5 }, '.burst', /1/],
    [{ ...bucket, initialTokens: 6 }, '.initialTokens', /at most "burst" \(5\)/],
    [{ ...bucket, warmUp: '1s', burst: 5 }, '.burst', /no effect with "warmUp"/],
    [{ ...bucket, warmUp: '1s', shared: true }, '.shared', /cannot be shared/],
    [{ ...bucket, shared: true }, '.shared', /redis/i],
    [{ ...bucket, overrides: { a: 1 } }, '.overrides', /without "per"/],
    [{ ...bucket, maxKeys: 5 }, '.maxKeys', /without "per"/],
    [{ type: 'concurrency', limit: 5, shared: true }, '.shared', /shared|unknown/],
    [{ type: 'slidingWindow', limit: 5, buckets: 1001 }, '.buckets', /1000/],
    [{ type: 'adaptiveConcurrency', min: 9, max: 5 }, '.min', /at most "max"/],
    [{ type: 'related', method: 'Take', limit: 1 }, '.method', /shop\.Stock\/Take/],
    [{ type: 'system' }, '', /at least one of maxCpu/],
    [{ type: 'system', maxCpu: 80 }, '.maxCpu', /1/],
    [{ strategy: 'errorRatio', threshold: 50 }, '.threshold', /from 0 to 1/],
    [{ strategy: 'slowRatio', threshold: 0.5 }, '', /needs "slowCall"/],
    [{ strategy: 'errorCount', threshold: 5, slowCall: '1s' }, '.slowCall', /no effect/],
  ];

  for (const [entry, key, message] of faults) {
    it(`refuse ${JSON.stringify(entry)}`, () => {
      const list = 'type' in entry ? 'limits' : 'breakers';
      const config = configOf({ listOfServers: ['127.0.0.1:1'] }, { [list]: [entry] });
      const path = `methodConfig[0].ribbon.${list}[0]${key}`;
      assert.throws(() => createClient(config), { name: ConfigError.name, path, message });
    });
  }

  it('refuse an options.redis that is no client, and do not show it', () => {
    const config = configOf({}, { limits: [{ ...bucket, shared: true }] });
    const message = 'options.redis: expected a client from ioredis or node-redis';
    for (const redis of ['redis://:secret@127.0.0.1', null, {}, Promise.resolve()] as any[]) {
      assert.throws(() => createClient(config, { redis, target: '127.0.0.1:1' }), {
        name: ConfigError.name,
        message,
      });
    }
  });

  it('never show a key of overrides, which is a value of a call key', () => {
    const limits = [{ ...bucket, overrides: { 'secret-key': 1 } }];
    assert.throws(
      () => createClient(configOf({}, { limits })),
      (error: Error) => !error.message.includes('secret-key'),
    );
  });
});
