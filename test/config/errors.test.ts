import assert from 'node:assert/strict';
import { ALL, GET, inBalancer, inEntry, inPolicy, parse, refusal, RETRY_POLICY } from './helpers';

const BALANCER = 'loadBalancingConfig[0].ribbon';
const POLICY = 'methodConfig[0].ribbon';
const bucket = (keys: object) => inPolicy({ limits: [{ type: 'tokenBucket', rate: 1, ...keys }] });
const hedgingPolicy = { maxAttempts: 2 };

// prettier-ignore
const CASES: [input: unknown, path: string, problem: RegExp][] = [
  [inBalancer({ rule: 'RoundRobbinRule' }), `${BALANCER}.rule`, /"RoundRobbinRule"; did you mean RoundRobinRule\?/],
  [inBalancer({ rule: 'random' }), `${BALANCER}.rule`, /did you mean RandomRule\?/],
  [inBalancer({ rule: { name: 'RetryRule', subRule: 'RandomRul' } }), `${BALANCER}.rule.subRule`, /did you mean RandomRule/],
  [inBalancer({ rule: { name: 'RetryRul' } }), `${BALANCER}.rule.name`, /did you mean RetryRule/],
  [inBalancer({ rule: 'org.example.Mine' }), `${BALANCER}.rule`, /options\.rules/],
  [inBalancer({ rule: { name: 'RetryRule', maxRetryMilis: 1 } }), `${BALANCER}.rule.maxRetryMilis`, /did you mean maxRetryMillis/],
  [inBalancer({ connectionTimeout: 1 }), `${BALANCER}.connectionTimeout`, /did you mean connectTimeout\?/],
  [inBalancer({ connectTimeout: '2 minutes' }), `${BALANCER}.connectTimeout`, /"500ms".*got "2 minutes"/],
  [inBalancer({ connectTimeout: 0 }), `${BALANCER}.connectTimeout`, /above 0, got 0/],
  [inBalancer({ readTimeout: 1 }), `${BALANCER}.readTimeout`, /belongs in methodConfig\[\]\.ribbon/],
  [inBalancer({ EnableZoneAffinity: true }), `${BALANCER}.EnableZoneAffinity`, /use zone/],
  [inBalancer({ colour: 1 }), `${BALANCER}.colour`, /the keys here are rule, /],
  [inBalancer({ zonePolicy: 'prefre' }), `${BALANCER}.zonePolicy`, /did you mean prefer/],
  [inBalancer({ zonePolicy: 'only' }), BALANCER, /needs the caller's zone/],
  [inBalancer({ listOfServers: 'a:1', discovery: { type: 'file', path: 'x' } }), BALANCER, /keep one/],
  [inBalancer({ listOfServers: ['a:1', { address: 'b:1', weight: -1 }] }), `${BALANCER}.listOfServers[1].weight`, /got -1/],
  [inBalancer({ listOfServers: ['a:1', 'b'] }), `${BALANCER}.listOfServers[1]`, /"b".*no port/],
  [inBalancer({ discovery: { type: 'consull' } }), `${BALANCER}.discovery.type`, /did you mean consul/],
  [inBalancer({ discovery: { type: 'file' } }), `${BALANCER}.discovery.path`, /is required/],
  [inBalancer({ instanceBreaker: { baseEjection: 2, maxEjection: 1 } }), `${BALANCER}.instanceBreaker`, /below/],
  [inBalancer(null), BALANCER, /expected an object, got null/],
  [{ loadBalancingConfig: [{ ribon: {} }, { round_robin: {} }] }, 'loadBalancingConfig[0].ribon', /did you mean ribbon/],
  [{ loadBalancingConfig: [{ ribbon: {}, rule: 'RandomRule' }] }, 'loadBalancingConfig[0].rule', /belongs in loadBalancingConfig\[\]\.ribbon/],
  [{ loadBalancingConfig: [{ round_robin: { listOfServers: 'a:1' } }] }, 'loadBalancingConfig[0].round_robin.listOfServers', /belongs in/],
  [{ loadBalancingConfig: [{ ribbon: {}, round_robin: {} }] }, 'loadBalancingConfig[0]', /expected one policy/],
  [{ loadBalancingConfig: [{ grpclb: {} }] }, 'loadBalancingConfig', /no known policy in "grpclb"/],
  [{ loadBalancingConfig: { ribbon: {} } }, 'loadBalancingConfig', /expected a list, got an object/],
  [{ loadBalancingConfig: Array.from({ length: 101 }, () => ({ ribbon: {} })) }, 'loadBalancingConfig', /at most 100/],
  [bucket({ per: { metadata: 'x' }, overrides: { constructor: 1 } }), `${POLICY}.limits[0].overrides.*`, /reserves/],
  [{ loadBalancingPolicy: 'round_robbin' }, 'loadBalancingPolicy', /did you mean round_robin/],
  [{ methodConfigs: [] }, 'methodConfigs', /did you mean methodConfig\?/],
  [{ ribbon: {} }, 'ribbon', /belongs in loadBalancingConfig\[\] or in methodConfig\[\]/],
  [{ serviceConfig: inPolicy({}) }, 'serviceConfig', /move methodConfig out/],
  [{ retryThrottling: { maxTokens: 1001, tokenRatio: 1 } }, 'retryThrottling.maxTokens', /1000 or less, got 1001/],
  [inEntry({ readTimeot: 1 }), 'methodConfig[0].readTimeot', /did you mean readTimeout, in methodConfig\[\]\.ribbon/],
  [inEntry({ name: [{ svc: 'shop.Stock' }] }), 'methodConfig[0].name[0].svc', /service, method/],
  [inEntry({ name: [{ method: 'Get' }] }), 'methodConfig[0].name[0]', /needs its service/],
  [inEntry({ name: [{ service: 'shop.Stock/Get' }] }), 'methodConfig[0].name[0].service', /bare name/],
  [inEntry({ name: undefined, ribbon: {} }), 'methodConfig[0]', /names no method/],
  [{ methodConfig: [{ name: GET }, { name: [...ALL, ...GET] }] }, 'methodConfig[1].name[1]', /already named in methodConfig\[0\]/],
  [inEntry({ retryPolicy: { ...RETRY_POLICY, maxAttempts: 1 } }), 'methodConfig[0].retryPolicy.maxAttempts', /2 or more/],
  [inEntry({ retryPolicy: RETRY_POLICY, hedgingPolicy }), 'methodConfig[0]', /both/],
  [inEntry({ retryPolicy: RETRY_POLICY, ribbon: { maxAutoRetries: 0 } }), `${POLICY}.maxAutoRetries`, /retryPolicy sets this too/],
  [inEntry({ hedgingPolicy, ribbon: { idempotent: false } }), `${POLICY}.idempotent`, /hedgingPolicy sets this too/],
  [inPolicy({ timeout: '1s' }), `${POLICY}.timeout`, /belongs in methodConfig\[\]$/],
  [inPolicy({ maxAutoRetries: 1.5 }), `${POLICY}.maxAutoRetries`, /whole number, got 1.5/],
  [inPolicy({ maxAutoRetries: 1, MaxAutoRetries: 2 }), `${POLICY}.maxAutoRetries`, /twice/],
  [inPolicy({ idempotent: 'false' }), `${POLICY}.idempotent`, /true or false, got "false"/],
  [inPolicy({ readTimeout: NaN }), `${POLICY}.readTimeout`, /got NaN/],
  [inPolicy({ retryableStatusCodes: ['UNAVAILBLE'] }), `${POLICY}.retryableStatusCodes[0]`, /did you mean UNAVAILABLE/],
  [inPolicy({ retryableStatusCodes: [503] }), `${POLICY}.retryableStatusCodes[0]`, /gRPC status code.*got 503/],
  [inPolicy({ hedge: { maxAttempts: 1 } }), `${POLICY}.hedge.maxAttempts`, /2 or more/],
  [inPolicy({ hedge: [] }), `${POLICY}.hedge`, /got an empty list/],
  [bucket({ type: 'tokenBuckt' }), `${POLICY}.limits[0].type`, /did you mean tokenBucket/],
  [bucket({ brust: 1 }), `${POLICY}.limits[0].brust`, /did you mean burst/],
  [bucket({ shared: true }), `${POLICY}.limits[0].shared`, /options\.redis/],
  ['{"methodConfig": [{"name": [{}], "timeout": 1, "timeout": 2}]}', 'methodConfig[0].timeout', /twice/],
];

describe('config errors', () => {
  for (const [input, path, problem] of CASES) {
    it(`${path}: ${problem.source}`, () => {
      assert.throws(() => parse(input), { name: 'ConfigError', path, message: problem });
    });
  }

  it('refuses what is no plain object, rather than run on the defaults', () => {
    for (const input of [
      null,
      5,
      [],
      Promise.resolve({}),
      Buffer.from('{}'),
      new Map(),
      () => ({}),
    ]) {
      assert.match(
        refusal(() => parse(input)),
        /^expected an? (plain )?object/,
      );
    }
  });

  it('points to what was probably meant', () => {
    const cases: [unknown, RegExp][] = [
      ['./stock.json', /not a file's name/],
      [inEntry({ deadline: '1s' }), /deadline: unknown key; use timeout/],
      [inBalancer({ enableMetrics: true }), /use an OpenTelemetry meter provider/],
      [inPolicy({ limits: [{ type: 'tokenBucket', limit: 5 }] }), /the keys here are .*rate/],
    ];
    for (const [config, fix] of cases)
      assert.match(
        refusal(() => parse(config)),
        fix,
      );
  });

  it('gives the position and cause of bad JSON', () => {
    const problems = {
      '{\r\n  "a": 1,\r\n}': 'line 3, column 1: remove the comma before }',
      '{\n  // why\n}': 'line 2, column 3: JSON has no comments',
      "{'a': 1}": `line 1, column 2: unexpected "'"; use straight double quotes`,
      '{"a": "C:\\x"}': 'line 1, column 11: write a backslash as \\\\',
      '{"a": [1, oops]}': 'line 1, column 11: unexpected "o"',
      '{"a": [1': 'line 1, column 9: it ends too early',
      '{} {}': 'line 1, column 4: unexpected "{"',
    };
    for (const [text, problem] of Object.entries(problems)) {
      assert.equal(
        refusal(() => parse(text)),
        `not valid JSON at ${problem}`,
      );
    }
  });

  it('never shows a token, a password or a call-key value', () => {
    const consul = (keys: object) => inBalancer({ discovery: { type: 'consul', ...keys } });
    const per = { metadata: 'x-user' };
    for (const input of [
      consul({ token: ['s3cret'] }),
      consul({ token: 's3cret\n\0' + 'x' }),
      consul({ tokn: 's3cret' }),
      consul({ url: 'htp://user:s3cret@host' }),
      consul({ url: 'http://user:s3cret' }),
      inBalancer({ discovery: 'http://user:s3cret@host/?token=s3cret' }),
      inBalancer({ discovery: { type: 'eureka', url: ['http://a', 'user:s3cret@b'] } }),
      inBalancer({ listOfServers: 'user:s3cret@host:1' }),
      bucket({ per, overrides: { s3cret: 'many' } }),
      bucket({ per, overrides: { s3cret: [] } }),
      bucket({ per, overrides: 's3cret' }),
      bucket({ overrides: { s3cret: 1 } }),
      '{"token": s3cret}',
      '{"overrides": {"s3cret": 1, "s3cret": 2}}',
    ]) {
      assert.doesNotMatch(
        refusal(() => parse(input)),
        /s3cret/,
      );
    }
  });

  it('keeps control codes out of a message, and a long value short', () => {
    assert.doesNotMatch(
      refusal(() => parse(inPolicy({ '\x1b[2J\x9b\u202e': 1 }))),
      /\p{C}/u,
    );
    assert.ok(refusal(() => parse(inPolicy({ readTimeout: 'x'.repeat(1e6) }))).length < 300);
  });

  it('reads a string of any length within the bounds', () => {
    assert.deepEqual(parse(JSON.stringify({ $schema: '\n'.repeat(4e6) })), parse({}));
  });

  it('refuses a config past the stated bounds', () => {
    const own = (options: unknown) => () =>
      parse(inBalancer({ rule: { name: 'Mine', options } }), { customRules: ['Mine'] });
    const cycle: any = {};
    cycle.self = cycle;
    let doubling: unknown = 1;
    for (let level = 0; level < 25; level++) doubling = [doubling, doubling];
    assert.match(refusal(own(cycle)), /32 levels/);
    assert.match(refusal(own(doubling)), /more than 500000 values/);
    assert.match(
      refusal(() => parse('['.repeat(1e5) + ']'.repeat(1e5))),
      /32 levels/,
    );
    assert.match(
      refusal(() => parse(' '.repeat(9 * 2 ** 20))),
      /longer than/,
    );
  });
});
