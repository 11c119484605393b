import assert from 'node:assert/strict';
import { status } from '@grpc/grpc-js';
import { resolvePolicy } from '../../src/config';
import { ALL, GET, method, parse, policyOf, RETRY_POLICY, STOCK } from './helpers';

function assertHas(policy: object, expected: object) {
  assert.deepEqual(policy, { ...policy, ...expected });
}

describe('resolvePolicy', () => {
  it('has the documented defaults', () => {
    assert.deepEqual(policyOf([]), {
      timeout: Infinity,
      readTimeout: 5000,
      readTimeoutIsDefault: true,
      waitForReady: false,
      idempotent: undefined,
      maxAutoRetries: 0,
      maxAutoRetriesNextServer: 1,
      retryableStatusCodes: new Set([status.UNAVAILABLE]),
      retriesReadTimeout: true,
      retriesOutage: false,
      retryBackoff: { initial: 25, max: 1000, multiplier: 2 },
      retryBudget: { ratio: 0.2, minPerSecond: 10 },
      hedge: undefined,
      maxRequestMessageBytes: Infinity,
      maxResponseMessageBytes: Infinity,
      limits: [],
      breakers: [],
    });
  });

  it('merges ribbon blocks key by key, whatever their order', () => {
    const entries = [
      { name: GET, ribbon: { maxAutoRetries: 0, readTimeout: undefined } },
      { name: ALL, ribbon: { maxAutoRetries: 3, readTimeout: '1s', retryBudget: false } },
      { name: STOCK, ribbon: { maxAutoRetries: 2, readTimeout: '2s' } },
    ];
    assertHas(policyOf(entries), { maxAutoRetries: 0, readTimeout: 2000, retryBudget: false });
    assertHas(policyOf(entries, method('shop.Stock/Take')), { maxAutoRetries: 2 });
    assertHas(policyOf(entries, method('shop.Cart/Get')), { maxAutoRetries: 3, readTimeout: 1000 });
  });

  it('takes standard fields from the most specific entry alone', () => {
    const broad = {
      name: ALL,
      timeout: '0.5s',
      waitForReady: true,
      hedgingPolicy: { maxAttempts: 2 },
    };
    assertHas(policyOf([broad]), { timeout: 500, waitForReady: true, idempotent: true });
    assert.deepEqual(policyOf([broad, { name: GET }]), policyOf([]));
  });

  it('adds limits up, each as one counter', () => {
    const ribbon = { limits: [{ type: 'concurrency', limit: 1 }] };
    const config = parse({
      methodConfig: [
        { name: ALL, ribbon },
        { name: [...GET, ...STOCK], ribbon },
      ],
    });
    const { limits } = resolvePolicy(config, method());
    assert.deepEqual(
      limits.map(({ path, scope }) => [path, scope]),
      [
        ['methodConfig[0].ribbon.limits[0]', '*'],
        ['methodConfig[1].ribbon.limits[0]', 'shop.Stock/*,shop.Stock/Get'],
      ],
    );
    assert.equal(resolvePolicy(config, method('shop.Cart/Add')).limits[0], limits[0]);
    assert.equal(config.limits[1], limits[1]);
  });

  it('lets an explicit idempotent win over the proto and okToRetryOnAllOperations', () => {
    const marked = method('shop.Stock/Get', { idempotent: true });
    const everything = { name: GET, ribbon: { okToRetryOnAllOperations: true } };
    assert.equal(policyOf([everything]).idempotent, true);
    assert.equal(
      policyOf([{ name: ALL, ribbon: { okToRetryOnAllOperations: false } }], marked).idempotent,
      true,
    );
    assert.equal(
      policyOf([everything, { name: ALL, ribbon: { idempotent: false } }], marked).idempotent,
      false,
    );
  });

  it('drops the default readTimeout under a timeout, and reads 0 as none', () => {
    const none = { readTimeout: Infinity, readTimeoutIsDefault: false };
    assertHas(policyOf([{ name: ALL, timeout: '30s' }]), none);
    assertHas(policyOf([{ name: ALL, timeout: '0s', ribbon: { readTimeout: 0 } }]), {
      ...none,
      timeout: Infinity,
    });
  });

  it('gives a stream no hedge, and a readTimeout only from an entry that names it', () => {
    const stream = method('shop.Stock/Get', { responseStream: true });
    const ribbon = { readTimeout: 70, hedge: {} };
    assertHas(policyOf([], stream), { readTimeout: Infinity });
    assertHas(policyOf([{ name: STOCK, ribbon }, { name: GET }], stream), {
      readTimeout: Infinity,
    });
    assertHas(policyOf([{ name: GET, ribbon }], stream), { readTimeout: 70, hedge: undefined });
  });

  it('turns an inherited hedge off', () => {
    const broad = { name: ALL, ribbon: { hedge: true } };
    assert.deepEqual(policyOf([broad]).hedge, {
      delay: undefined,
      maxAttempts: 2,
      maxExtraLoad: 0.1,
    });
    assert.equal(policyOf([broad, { name: GET, ribbon: { hedge: false } }]).hedge, undefined);
  });

  describe('with a standard policy', () => {
    const inherited = {
      name: ALL,
      ribbon: {
        maxAutoRetries: 5,
        retryableStatusCodes: ['INTERNAL'],
        hedge: {},
        readTimeout: 70,
        idempotent: false,
      },
    };

    it('reads retryPolicy as moves on its own codes, and not as idempotency', () => {
      assertHas(policyOf([{ name: GET, retryPolicy: RETRY_POLICY }]), {
        idempotent: undefined,
        maxAutoRetries: 0,
        maxAutoRetriesNextServer: 3,
        retryableStatusCodes: new Set([status.ABORTED]),
        retryBackoff: { initial: 100, max: 1500, multiplier: 3 },
        readTimeout: Infinity,
      });
    });

    it('replaces the inherited retry keys, and keeps the others', () => {
      assertHas(policyOf([inherited, { name: GET, retryPolicy: RETRY_POLICY }]), {
        maxAutoRetries: 0,
        retryableStatusCodes: new Set([status.ABORTED]),
        hedge: undefined,
        readTimeout: 70,
        retriesReadTimeout: false,
        idempotent: false,
      });
    });

    it('retries a read timeout when DEADLINE_EXCEEDED is listed', () => {
      const retryPolicy = { ...RETRY_POLICY, retryableStatusCodes: ['DEADLINE_EXCEEDED'] };
      assert.equal(policyOf([{ name: GET, retryPolicy }]).retriesReadTimeout, true);
    });

    it('retries through an outage when UNAVAILABLE is listed', () => {
      const retryPolicy = { ...RETRY_POLICY, retryableStatusCodes: ['UNAVAILABLE'] };
      assert.equal(policyOf([{ name: GET, retryPolicy }]).retriesOutage, true);
      assert.equal(policyOf([{ name: GET, retryPolicy: RETRY_POLICY }]).retriesOutage, false);
    });

    it('reads hedgingPolicy as idempotent hedges with no cap on load', () => {
      const hedgingPolicy = { maxAttempts: 3, nonFatalStatusCodes: ['ABORTED'] };
      assertHas(policyOf([inherited, { name: GET, hedgingPolicy }]), {
        idempotent: true,
        hedge: { delay: 0, maxAttempts: 3, maxExtraLoad: Infinity },
        maxAutoRetries: 0,
        maxAutoRetriesNextServer: 2,
        retryableStatusCodes: new Set([status.ABORTED]),
      });
    });
  });
});
