import assert from 'node:assert/strict';
import { ALL, inBalancer, inPolicy } from '../config/helpers';
import { configOf, connect } from '../support/client';
import { failure, unary } from '../support/echo';
import { fromRoot } from '../support/paths';
import { startServers, unavailable } from '../support/servers';
import { cli, configFile } from './helpers';

const FULL = fromRoot('test/fixtures/config/full.json');
const ECHO = ['--proto', fromRoot('protos/ribbon/test/echo.proto')];

async function reports(path: string, ...flags: string[]) {
  const { methods } = JSON.parse((await cli('check', path, '--json', ...flags)).out);
  return Object.fromEntries<any>(methods.map((report) => [report.method, report]));
}

describe('grpc-ribbon check', () => {
  it('says where each value comes from', async () => {
    const byMethod = await reports(FULL);
    assert.deepEqual(Object.keys(byMethod), [
      '*',
      'shop.Stock/Get',
      'shop.Cart/*',
      'shop.Search/*',
    ]);
    const { timeout, readTimeout, idempotent } = byMethod['shop.Stock/Get'].policy;
    assert.deepEqual(timeout, { value: 1500, from: 'methodConfig[1]' });
    assert.deepEqual(readTimeout, { value: 1000, from: 'methodConfig[0].ribbon' });
    assert.deepEqual(idempotent, { value: true, from: 'methodConfig[1].ribbon' });
    assert.deepEqual(byMethod['*'].policy.timeout, { value: null, from: 'default' });
    assert.deepEqual(byMethod['shop.Cart/*'].policy.maxAutoRetries, {
      value: 0,
      from: 'methodConfig[2].retryPolicy',
    });
  });

  it('works out the most attempts and the worst time', async () => {
    const byMethod = await reports(FULL);
    // 50 ms in the limit's queue; 500 to connect and 1000 to read, per attempt; 1.2 × (100 + 200 + 300).
    assert.deepEqual(byMethod['*'].worstCase, { attempts: 1, time: 1550 });
    assert.deepEqual(byMethod['*'].worstCaseIfIdempotent, { attempts: 4, time: 6770 });
    assert.deepEqual(byMethod['shop.Stock/Get'].worstCase, { attempts: 5, time: 1500 });
    assert.equal(byMethod['shop.Search/*'].worstCase.attempts, 3);
  });

  it('predicts the attempts that a channel really makes', async () => {
    const fleet = await startServers(3);
    fleet.behave(unavailable);
    const policy = { maxAutoRetries: 1, maxAutoRetriesNextServer: 2, retryBackoff: { initial: 0 } };
    const config = configOf({ listOfServers: fleet.addresses }, policy);
    const byMethod = await reports(configFile(config), ...ECHO);
    const { client } = await connect(config);
    for (const [name, attempts] of [
      ['Read', 6],
      ['Write', 1],
    ] as const) {
      await failure(unary(client, name, { id: name }));
      assert.equal(fleet.route(name).length, attempts);
      assert.equal(byMethod[`ribbon.test.Echo/${name}`].worstCase.attempts, attempts);
    }
  });

  it('prints text with units, and no secret', async () => {
    const { code, out } = await cli('check', FULL);
    assert.equal(code, 0);
    assert.match(out, /^ {2}readTimeout +1s +methodConfig\[0\]\.ribbon$/m);
    assert.match(out, /worst case: 1 attempt, 1\.55s; if idempotent, 4 attempts, 6\.77s/);
    const consul = configFile(inBalancer({ discovery: { type: 'consul', token: 's3cret' } }));
    for (const args of [[FULL], [FULL, '--json'], [consul], [consul, '--json']]) {
      const result = await cli('check', ...args);
      assert.equal(result.code, 0);
      assert.doesNotMatch(result.out, /s3cret|user-17/);
    }
  });

  it("reads a proto's shapes and options, and fails on a name that misses", async () => {
    const path = configFile({
      methodConfig: [
        {
          name: [...ALL, { service: 'ribbon.test.Echo', method: 'read' }],
          ribbon: { readTimeout: 9 },
        },
      ],
    });
    const { policy } = (await reports(path, ...ECHO))['ribbon.test.Echo/Watch'];
    assert.deepEqual(policy.idempotent, { value: true, from: 'the proto' });
    assert.deepEqual(policy.readTimeout, { value: null, from: 'it is a stream' });
    const { code, err } = await cli('check', path, ...ECHO);
    assert.equal(code, 1);
    assert.match(err, /did you mean Read\?/);
  });

  it('escapes invisible characters without changing what its JSON says', async () => {
    const zone = 'a\x9b\u202e\u{e0041}';
    const { out } = await cli('check', configFile(inBalancer({ zone })), '--json');
    assert.match(out, /^[\n -~]*$/);
    assert.equal(JSON.parse(out).balancer.zone, zone);
  });

  it('takes the names of custom rules, and assumes a Redis client', async () => {
    const shared = inPolicy({ limits: [{ type: 'tokenBucket', rate: 1, shared: true }] });
    const path = configFile({ ...inBalancer({ rule: 'Mine' }), ...shared });
    assert.equal((await cli('check', path)).code, 1);
    assert.equal((await cli('check', path, '--rule', 'Mine')).code, 0);
  });

  it('gives the file, line and column of a fault', async () => {
    const problems = {
      '\uFEFF{"methodConfig": [{"name": [{}],\r\n  "ribbon": {"MaxAutoRetries": -1}}]}':
        /json:2:14: methodConfig\[0\]\.ribbon\.maxAutoRetries: /,
      '{"loadBalancingConfig": [\n{"ribbon": {"discovery": {"type": "file"}}}]}':
        /json:2:13: .*path: is required/,
      '{"loadBalancingConfig": [{"outlier_detection": {"interval": 1}}]}':
        /json:1:2: loadBalancingConfig: /,
      '{\n"a": 1,\n}': /json:3:1: not valid JSON: remove the comma/,
    };
    for (const [text, problem] of Object.entries(problems)) {
      const { code, out, err } = await cli('check', configFile(text), '--json');
      assert.deepEqual([code, JSON.parse(out)], [1, { ok: false, error: err }]);
      assert.match(err, problem);
    }
  });
});
