import assert from 'node:assert/strict';
import { Metadata } from '@grpc/grpc-js';
import { readCallKey } from '../../src/support/call-key';

describe('a field key that is a 64-bit integer in two halves', () => {
  const keyOf = (id: object) =>
    readCallKey({ field: 'id' }, { metadata: new Metadata(), request: () => ({ id }) });

  it('reads as its number, also from a plain object', () => {
    assert.equal(keyOf({ low: 42, high: 0 }), '42');
    assert.equal(keyOf({ low: -1, high: 1 }), '8589934591');
    assert.equal(keyOf({ low: -2, high: -1, unsigned: false }), '-2');
    assert.equal(keyOf({ low: -1, high: -1, unsigned: true }), '18446744073709551615');
  });

  it('is not mistaken for another message with those field names', () => {
    assert.equal(keyOf({ low: 0.5, high: 'a' }), undefined);
  });
});
