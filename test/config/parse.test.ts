import assert from 'node:assert/strict';
import {
  checkWholeSeconds,
  plainChannelConfig,
  resolvePolicy,
  unmatchedNames,
} from '../../src/config';
import {
  ALL,
  GET,
  inBalancer,
  inEntry,
  inPolicy,
  method,
  parse,
  refusal,
  RETRY_POLICY,
} from './helpers';

describe('parseConfig', () => {
  it('lets ejections grow by default under every rule but AdaptiveRule', () => {
    const longest = (block: object) =>
      parse(inBalancer(block)).balancer.instanceBreaker.maxEjection;
    assert.equal(longest({ rule: 'RoundRobinRule' }), 30_000);
    assert.equal(longest({ rule: 'RandomRule', instanceBreaker: { baseEjection: '40s' } }), 40_000);
    assert.equal(longest({ instanceBreaker: { baseEjection: '2s' } }), 2000);
    assert.equal(longest({ instanceBreaker: { maxEjection: '60s' } }), 60_000);
  });

  it('has the documented defaults', () => {
    const config = parse(undefined);
    assert.deepEqual(config.balancer, {
      rule: { name: 'AdaptiveRule' },
      serverListRefreshInterval: 30_000,
      connectTimeout: 2000,
      activeConnectionsLimit: Infinity,
      instanceBreaker: { failures: 3, baseEjection: 10_000, maxEjection: 10_000 },
      zonePolicy: 'prefer',
      slowStart: 0,
    });
    assert.equal(config.declaresBalancer, false);
    assert.equal(config.healthCheckService, undefined);
  });

  it('reads JSON text as an editor saves it', () => {
    const object = { $schema: './schema.json', ...inBalancer({ connectTimeout: '0.5s' }) };
    const text = `\uFEFF${JSON.stringify(object, null, 2).replaceAll('\n', '  \r\n')}\r\n`;
    assert.deepEqual(parse(text), parse(object));
    assert.equal(parse(text).balancer.connectTimeout, 500);
  });

  it("neither changes nor keeps the caller's object", () => {
    const input = inBalancer({ Rule: { name: 'Mine', table: { a: [1] } } });
    const before = structuredClone(input);
    const config = parse(input, { customRules: ['Mine'] });
    assert.deepEqual(input, before);
    input.loadBalancingConfig[0].ribbon.Rule.table.a.push(2);
    assert.deepEqual(config.balancer.rule, { name: 'Mine', table: { a: [1] } });
  });

  it("takes Ribbon's spellings, snake case and any letter case", () => {
    const written = {
      load_balancing_config: [
        {
          Ribbon: {
            NFLoadBalancerRuleClassName: {
              Name: 'com.netflix.loadbalancer.RetryRule',
              MaxRetryMillis: 9,
            },
            ListOfServers: [{ Address: '127.0.0.1:1', WEIGHT: 2 }],
            'zone-policy': 'IGNORE',
          },
        },
      ],
      MethodConfig: [
        {
          Name: [{ Service: 'shop.Stock' }],
          ribbon: {
            MaxAutoRetries: 1,
            MaxAutoRetriesNextServers: 2,
            retryableStatusCodes: ['deadline_exceeded', 14],
            limits: [
              {
                Type: 'token_bucket',
                Rate: 5,
                per: { Metadata: 'x' },
                overrides: { Ab: 1, aB: 2 },
              },
            ],
          },
        },
      ],
    };
    const canonical = {
      ...inBalancer({
        rule: { name: 'RetryRule', maxRetryMillis: 9 },
        listOfServers: [{ address: '127.0.0.1:1', weight: 2 }],
        zonePolicy: 'ignore',
      }),
      methodConfig: [
        {
          name: [{ service: 'shop.Stock' }],
          ribbon: {
            maxAutoRetries: 1,
            maxAutoRetriesNextServer: 2,
            retryableStatusCodes: [4, 'UNAVAILABLE'],
            limits: [
              { type: 'tokenBucket', rate: 5, per: { metadata: 'x' }, overrides: { Ab: 1, aB: 2 } },
            ],
          },
        },
      ],
    };
    assert.deepEqual(parse(written), parse(canonical));
  });

  it("takes protobuf's and grpc-js's forms of the standard fields", () => {
    const config = parse({
      loadBalancingConfig: [],
      retryThrottling: null,
      methodConfig: [
        {
          name: [{ service: 'shop.Stock', method: null }],
          timeout: { seconds: 1, nanos: 500_000_000 },
          maxRequestBytes: 0,
          maxResponseMessageBytes: '1024',
          waitForReady: undefined,
        },
      ],
    });
    const { timeout, maxRequestMessageBytes, maxResponseMessageBytes } = resolvePolicy(
      config,
      method(),
    );
    assert.deepEqual([timeout, maxRequestMessageBytes, maxResponseMessageBytes], [1500, 0, 1024]);
    assert.equal(config.declaresBalancer, false);
  });

  it('warns of what gRPC allows but has no effect here', () => {
    const { warnings } = parse({
      connectionScaling: { maxConnectionsPerSubchannel: 2 },
      loadBalancingConfig: [{ pick_first: {} }, { ribbon: {} }],
      healthCheckConfig: {},
      methodConfig: [{ name: [], timeout: '1s' }],
    });
    assert.deepEqual(
      warnings.map((warning) => warning.split(':')[0]),
      [
        'connectionScaling',
        'loadBalancingConfig[1].ribbon',
        'healthCheckConfig',
        'methodConfig[0]',
      ],
    );
  });

  it('moves a default bound out of the way of the one that is set', () => {
    const breaker = (instanceBreaker) =>
      parse(inBalancer({ instanceBreaker })).balancer.instanceBreaker;
    assert.equal(breaker({ baseEjection: '60s' }).maxEjection, 60_000);
    assert.equal(breaker({ maxEjection: '2s' }).baseEjection, 2000);
    const config = parse(inPolicy({ retryBackoff: { initial: '3s' } }));
    assert.equal(resolvePolicy(config, method()).retryBackoff.max, 3000);
  });

  it('uses the first policy that is known', () => {
    const of = (...loadBalancingConfig) => parse({ loadBalancingConfig });
    assert.equal(
      of({ grpclb: {} }, { ribbon: { zone: 'a' } }, { round_robin: {} }).balancer.zone,
      'a',
    );
    assert.equal(of({ round_robin: {} }).balancer.rule.name, 'RoundRobinRule');
    assert.equal(of({ round_robin: {} }).stockPolicy, undefined);
    const stock = { outlier_detection: { child_policy: [{ round_robin: {} }] } };
    assert.deepEqual(of(stock).stockPolicy, stock);
  });

  it('falls back on loadBalancingPolicy', () => {
    assert.equal(
      parse({ loadBalancingPolicy: 'ROUND_ROBIN' }).balancer.rule.name,
      'RoundRobinRule',
    );
    assert.deepEqual(parse({ loadBalancingPolicy: 'pick_first' }).stockPolicy, { pick_first: {} });
    assert.equal(
      parse({ loadBalancingPolicy: 'pick_first', ...inBalancer({}) }).stockPolicy,
      undefined,
    );
  });
});

describe('unmatchedNames', () => {
  const known = [method('shop.Stock/Get'), method('shop.Stock/Take')];
  const warningsFor = (...name) => unmatchedNames(parse({ methodConfig: [{ name }] }), known);

  it('passes names that match, and those of other services', () => {
    assert.deepEqual(
      warningsFor({}, ...GET, { service: 'shop.Stock' }, { service: 'shop.Store' }),
      [],
    );
  });

  it('suggests the method or service that was meant', () => {
    assert.deepEqual(
      warningsFor(
        { service: 'shop.Stock', method: 'get' },
        { service: 'Stock' },
        { service: 'shop.Stokc' },
      ),
      [
        'methodConfig[0].name[0]: shop.Stock has no method "get"; did you mean Get?',
        'methodConfig[0].name[1]: no service is called "Stock"; did you mean shop.Stock?',
        'methodConfig[0].name[2]: no service is called "shop.Stokc"; did you mean shop.Stock?',
      ],
    );
  });

  it('covers the method of a related limit', () => {
    const config = parse(
      inPolicy({ limits: [{ type: 'related', method: 'shop.Stock/Tak', limit: 1 }] }),
    );
    assert.match(unmatchedNames(config, known).join(), /limits\[0\]\.method: .*did you mean Take/);
  });
});

describe('plainChannelConfig', () => {
  it('gives grpc-js a timeout in the form that it reads correctly', () => {
    assert.deepEqual(plainChannelConfig(parse(inEntry({ timeout: '1.5s', waitForReady: false }))), {
      methodConfig: [{ name: ALL, timeout: { seconds: 1, nanos: 500_000_000 } }],
    });
  });

  it('allows only whole seconds where grpc-js reads the timeout itself', () => {
    checkWholeSeconds(parse(inEntry({ timeout: '2s' })));
    assert.match(
      refusal(() => checkWholeSeconds(parse(inEntry({ timeout: '1.5s' })))),
      /^methodConfig\[0\]\.timeout: grpc-js misreads/,
    );
  });

  it('refuses whatever needs the interceptors', () => {
    const subRule = { name: 'ConsistentHashRule', key: { field: 'sku' } };
    for (const config of [
      inPolicy({ readTimeout: 1 }),
      inEntry({ retryPolicy: RETRY_POLICY }),
      inEntry({ hedgingPolicy: { maxAttempts: 2 } }),
      { retryThrottling: { maxTokens: 10, tokenRatio: 0.1 } },
      inEntry({ waitForReady: true }),
      inEntry({ maxRequestMessageBytes: 0 }),
      inBalancer({ rule: { name: 'RetryRule', subRule } }),
    ]) {
      const parsed = parse(config);
      assert.match(
        refusal(() => plainChannelConfig(parsed)),
        /plain channel; use ribbon\(\)/,
      );
    }
  });
});
