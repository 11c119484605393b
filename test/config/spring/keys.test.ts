import assert from 'node:assert/strict';
import { refusal } from '../helpers';
import { readProperties } from './helpers';

const read = (...lines: string[]) => readProperties(lines.join('\n'));
const EUREKA = 'eureka.client.serviceUrl.defaultZone=http://a:8761/eureka/,http://b:8761/eureka/';
const ZONE = 'eureka.instance.metadata-map.zone=east';

describe("Ribbon's keys", () => {
  it('become a config that other gRPC clients can read too', () => {
    const { config } = read(
      'ribbon.NFLoadBalancerRuleClassName=com.netflix.loadbalancer.WeightedResponseTimeRule',
      'ribbon.ServerWeightTaskTimerInterval=5000',
      'ribbon.listOfServers=HTTPS://a/x, b, [::1], unix:/run/s',
      'ribbon.ActiveConnectionsLimit=20',
      'ribbon.NFLoadBalancerPingInterval=10',
      'ribbon.ReadTimeout=1.5s',
      'ribbon.retryableStatusCodes=502,503,500,504,429,404',
      'ribbon.enableMetrics=true',
      'niws.loadbalancer.default.connectionFailureCountThreshold=9',
      'niws.loadbalancer.stock.connectionFailureCountThreshold=5',
      'niws.loadbalancer.default.circuitTripTimeoutFactorSeconds=2',
      'niws.loadbalancer.default.circuitTripMaxTimeoutSeconds=8',
    );
    const balancer = {
      rule: { name: 'WeightedResponseTimeRule', weightInterval: 5000 },
      listOfServers: ['a:443', 'b:80', '[::1]:80', 'unix:/run/s'],
      activeConnectionsLimit: 20,
      instanceBreaker: { failures: 5, baseEjection: 2000, maxEjection: 8000 },
    };
    const codes = 'UNAVAILABLE INTERNAL UNKNOWN DEADLINE_EXCEEDED RESOURCE_EXHAUSTED NOT_FOUND';
    assert.deepEqual(config, {
      loadBalancingConfig: [{ ribbon: balancer }, { round_robin: {} }],
      methodConfig: [
        { name: [{}], ribbon: { readTimeout: 1500, retryableStatusCodes: codes.split(' ') } },
      ],
      healthCheckConfig: { serviceName: '' },
    });
  });

  it('keep retrying a lost connection whatever codes are listed', () => {
    const { keys, notes } = read('ribbon.retryableStatusCodes=404,418');
    assert.deepEqual(keys.retryableStatusCodes, ['NOT_FOUND', 'UNAVAILABLE']);
    assert.match(notes, /left out 418.*\n.*added UNAVAILABLE/);
  });

  it("read Java's ways to say no limit", () => {
    const { keys, notes } = read(
      'ribbon.ReadTimeout=-1',
      'ribbon.ConnectTimeout=0',
      'ribbon.ActiveConnectionsLimit=-1',
    );
    assert.deepEqual(keys, { rule: 'RoundRobinRule', readTimeout: 0 });
    assert.match(notes, /ConnectTimeout: left out/);
  });

  it('leave retries off where Spring has them off', () => {
    const { keys } = read(
      'ribbon.MaxAutoRetries=2',
      'spring.cloud.loadbalancer.retry.enabled=false',
    );
    assert.deepEqual([keys.maxAutoRetries, keys.maxAutoRetriesNextServer], [0, 0]);
  });

  it('turn health checks on for a ping that checks something', () => {
    const health = (name: string) =>
      read(`ribbon.NFLoadBalancerPingClassName=com.netflix.loadbalancer.${name}`).config
        .healthCheckConfig;
    assert.deepEqual([health('PingUrl'), health('NoOpPing')], [{ serviceName: '' }, undefined]);
  });

  it('map zones', () => {
    const zoneOf = (...lines: string[]) => {
      const { zone, zonePolicy } = read(...lines).keys;
      return [zone, zonePolicy];
    };
    const regional = ['eureka.client.region=eu', 'eureka.client.availability-zones.eu=west,east'];
    const filter =
      'ribbon.NIWSServerListFilterClassName=com.netflix.loadbalancer.ZoneAffinityServerListFilter';
    assert.deepEqual(zoneOf(ZONE, 'ribbon.EnableZoneExclusivity=true'), ['east', 'only']);
    assert.deepEqual(zoneOf(...regional, 'ribbon.EnableZoneAffinity=true'), ['west', 'prefer']);
    assert.deepEqual(zoneOf(ZONE, filter), ['east', 'ignore']);
    assert.match(read('ribbon.EnableZoneExclusivity=true').notes, /until the caller has a zone/);
  });

  it('choose between Eureka and the list', () => {
    const list = 'stock.ribbon.listOfServers=a:1';
    const discovery = { type: 'eureka', url: EUREKA.split('=')[1] };
    assert.deepEqual(read(EUREKA).keys, { rule: 'RoundRobinRule', discovery });
    assert.deepEqual(read(EUREKA, list, 'ribbon.eureka.enabled=true').keys.discovery, discovery);
    assert.deepEqual(read(EUREKA, list).keys.listOfServers, ['a:1']);
    assert.match(read(EUREKA, list).notes, /in place of Eureka/);
    assert.match(read(EUREKA, 'ribbon.eureka.enabled=false').notes, /no server source/);
  });

  it("list every zone's registry, and none when discovery is off", () => {
    const zones = [
      'eureka.client.availability-zones.us-east-1=b,a,c',
      'eureka.client.service-url[a]=http://a/eureka',
      'eureka.client.service-url[b]=http://b/eureka',
    ];
    assert.equal(read(...zones).keys.discovery.url, 'http://b/eureka,http://a/eureka');
    assert.equal(read('eureka.serviceUrl.default=http://a/v2').keys.discovery.url, 'http://a/v2');
    assert.equal(read(EUREKA, 'spring.cloud.discovery.enabled=false').keys.discovery, undefined);
  });

  it('get a note where Ribbon would not look for them', () => {
    const { keys, notes } = read(
      'ribbon.ServerListRefreshInterval=3',
      'spring.ribbon.ReadTimeout=1',
      'feign.stock.ribbon.ConnectTimeout=1',
      'stock.MaxAutoRetries=1',
      'cart.MaxAutoRetries=1',
      'redis.readTimeout=1',
    );
    assert.deepEqual(keys, { rule: 'RoundRobinRule', serverListRefreshInterval: 3 });
    assert.deepEqual(notes.match(/(?<=only as ).*/g), [
      'ribbon.ReadTimeout',
      'stock.ribbon.ConnectTimeout',
      'stock.ribbon.MaxAutoRetries',
    ]);
    assert.match(notes, /3 ms, not seconds/);
  });

  it('get a note when they are left out, without their value', () => {
    const { notes } = read(
      'ribbon.KeyStorePassword=s3cret',
      'stock.ribbon.max-total-connections=${UNSET}',
      'ribbon.somePlugin.enabled=true',
      'feign.client.config.default.readTimeout=1',
      'feign.client.config.cart.readTimeout=1',
    );
    assert.match(notes, /:1: ribbon\.KeyStorePassword: left out: set TLS up/);
    assert.match(notes, /:2: .*no pool\n.*:3: .*not a key of Ribbon\n.*:4: feign/);
    assert.doesNotMatch(notes, /s3cret|cart/);
  });

  it('note a client that only the global keys cover', () => {
    const { notes } = read('ribbon.ReadTimeout=1', 'stocks.ribbon.ReadTimeout=2');
    assert.match(notes, /no keys for "stock" alone; did you mean "stocks"\?/);
  });

  it('are refused with the fix', () => {
    const problems = {
      'stock.ribon.ReadTimeout=1': /did you mean stock\.ribbon\.ReadTimeout\?/,
      'ribbon.stock.ReadTimeout=1': /did you mean stock\.ribbon\.ReadTimeout\?/,
      'ribbon.listOfServers[0].host=a': /listOfServers with a plain value/,
      'stocks.ribbon.ReadTimeout=1': /no Ribbon settings for "stock"; did you mean "stocks"\?/,
      'ribbon.NFLoadBalancerRuleClassName=com.acme.RandomRule': /custom Java rule/,
      'ribbon.NFLoadBalancerRuleClassName=com.netflix.loadbalancer.RandomRul':
        /did you mean RandomRule\?/,
      'ribbon.MaxAutoRetries=-1': /:1: ribbon\.MaxAutoRetries: expected 0 or more, got -1/,
      'ribbon.ReadTimeout=1,000': /whole number of milliseconds, got "1,000"/,
      'ribbon.OkToRetryOnAllOperations=ture': /true or false/,
      'ribbon.listOfServers=a:1;b:2': /:1: ribbon\.listOfServers: .*plain commas/,
      'ribbon.listOfServers=http://a:1/ http://b:2/': /plain commas/,
      'ribbon.listOfServers=a:b': /:1: ribbon\.listOfServers: .*not an address/,
      'ribbon.ReadTimeout=${UNSET:-500}': /written \$\{NAME:500\}\), got "-500"/,
      'ribbon.NFLoadBalancerRuleClass=RandomRule': /did you mean NFLoadBalancerRuleClassName\?/,
      'ribbon.RetryOnAllOperations=true': /did you mean OkToRetryOnAllOperations\?/,
      'ribbon.ReadTimeoutMillis=1': /did you mean ReadTimeout\?/,
      'ribbon.rule=ConsistentHashRule': /needs "key"/,
      'ribbon.ReadTimeout=1\n@zone=east # main': /:2: @zone: .*comment needs a line of its own/,
      'spring.cloud.loadbalancer.cache.ttl=5s': /no Ribbon settings.*\n.*cache\.ttl: left out/,
    };
    for (const [line, problem] of Object.entries(problems))
      assert.match(
        refusal(() => read(line)),
        problem,
      );
    assert.doesNotMatch(
      refusal(() => read('eureka.client.service-url.defaultZone=u:s3cret@a')),
      /s3cret/,
    );
  });
});
