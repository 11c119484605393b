import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { fromRoot } from '../support/paths';
import { inBalancer, inPolicy, parse, refusal } from './helpers';

describe('the shipped JSON Schema', () => {
  const isValid = (config: unknown) =>
    new Ajv().validate(require('grpc-ribbon/schema.json'), config);

  it('accepts what the package accepts', () => {
    const full = JSON.parse(readFileSync(fromRoot('test/fixtures/config/full.json'), 'utf8'));
    const javaName = inBalancer({
      rule: 'com.netflix.loadbalancer.RandomRule',
      listOfServers: 'a:1,b:1',
    });
    for (const config of [{}, full, javaName]) {
      parse(config);
      assert.ok(isValid(config));
    }
  });

  it('refuses what the package refuses', () => {
    for (const config of [
      inBalancer({ rule: 'RandomRul' }),
      inBalancer({ connectTimeout: 'soon' }),
      inBalancer({ discovery: { type: 'file' } }),
      inPolicy({ readTimeot: 1 }),
      inPolicy({ maxAutoRetries: -1 }),
      inPolicy({ limits: [{ type: 'tokenBucket', limit: 1 }] }),
    ]) {
      refusal(() => parse(config));
      assert.ok(!isValid(config), JSON.stringify(config));
    }
  });
});
