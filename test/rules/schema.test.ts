import assert from 'node:assert/strict';
import * as v from 'valibot';
import { ruleSchema } from '../../src/rules';

const read = (rule: unknown, custom: string[] = []) => v.parse(ruleSchema(custom), rule);

function faultIn(rule: unknown): string {
  const { issues } = v.safeParse(ruleSchema([]), rule);
  return `${v.getDotPath(issues![0]) ?? ''}: ${issues![0].message}`;
}

describe('the rule setting', () => {
  it("takes a name in any letter case, with or without Ribbon's package", () => {
    for (const name of ['RandomRule', 'randomrule ', 'com.netflix.loadbalancer.RandomRule']) {
      assert.deepEqual(read(name), { name: 'RandomRule' });
      assert.deepEqual(read({ name }), { name: 'RandomRule' });
    }
  });

  it('fills in defaults, in a subRule too', () => {
    assert.deepEqual(read('RetryRule'), {
      name: 'RetryRule',
      subRule: { name: 'RoundRobinRule' },
      maxRetryMillis: 500,
    });
    assert.deepEqual(read({ name: 'RetryRule', subRule: 'weightedResponseTimeRule' }).subRule, {
      name: 'WeightedResponseTimeRule',
      weightInterval: 1000,
    });
  });

  it("passes any options to a user's rule, which may be a subRule", () => {
    const subRule = { name: 'canary', share: 0.1 };
    assert.deepEqual(read({ name: 'RetryRule', subRule }, ['Canary']).subRule, {
      name: 'Canary',
      share: 0.1,
    });
  });

  it('says where a fault is', () => {
    const hash = { name: 'ConsistentHashRule', key: { cookie: 'sid' } };
    assert.match(faultIn('RoundRobbinRule'), /^: .*RoundRobinRule/);
    assert.match(faultIn({ name: 'constructor' }), /^name: /);
    assert.match(faultIn('ConsistentHashRule'), /^key: /);
    assert.match(faultIn({ name: 'RandomRule', key: hash.key }), /^key: /);
    assert.match(faultIn({ ...hash, virtualNodes: 1e9 }), /^virtualNodes: /);
    assert.match(faultIn({ ...hash, balanceFactor: 125 }), /^balanceFactor: .*not a percentage/);
    assert.match(faultIn({ name: 'RetryRule', subRule: { ...hash, key: 1 } }), /^subRule.key: /);
    for (const rule of [7, null, [], {}]) assert.match(faultIn(rule), /the name of a rule/);
  });
});
