import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { fromRoot } from '../support/paths';
import { Pool } from './pool';

function replay(file: string, rule: any, check: (pool: Pool, recorded: any) => void) {
  const { cases } = JSON.parse(readFileSync(fromRoot('test/fixtures/nginx', file), 'utf8'));
  describe(rule.name, () => {
    for (const recorded of cases) {
      const servers = recorded.servers.map(({ down, ...server }: any) => ({
        ...server,
        state: down ? 'down' : 'ready',
      }));
      it(recorded.name, () => check(new Pool(rule, servers), recorded));
    }
  });
}

describe('decisions recorded from nginx', () => {
  replay('weighted.json', { name: 'WeightedRoundRobinRule' }, (pool, { picks }) => {
    assert.deepEqual(
      picks.map(() => pool.pick().position),
      picks,
    );
  });

  replay('least-conn.json', { name: 'LeastConnectionsRule' }, (pool, { steps }) => {
    const calls = new Map();
    for (const { op, id, server } of steps) {
      if (op === 'close') calls.get(id).activeCalls--;
      else assert.equal(calls.set(id, pool.open()).get(id).position, server, `call ${id}`);
    }
  });

  const consistentHash = { name: 'ConsistentHashRule', key: { metadata: 'x-user' } };
  replay('consistent-hash.json', consistentHash, (pool, { picks }) => {
    for (const { key, server } of picks) assert.equal(pool.pick({ key }).position, server, key);
  });

  replay('ip-hash.json', { name: 'IpHashRule' }, (pool, { picks }) => {
    // nginx hashes an IPv4-mapped address as IPv6, and we as the IPv4 address that it is.
    for (const { ip, server } of picks.filter((pick: any) => !pick.ip.startsWith('::ffff:'))) {
      assert.equal(pool.pick({ key: ip }).position, server, ip);
    }
  });
});
