import assert from 'node:assert/strict';
import { afterTest } from '../../test/support/cleanup';
import { startJaeger } from './jaeger';
import { makeRetriedCall, SPAN_COUNT } from './retried-call';

describe('Jaeger', () => {
  it("shows a retried call, its attempts, and each server's span under its attempt", async () => {
    const jaeger = await startJaeger();
    afterTest(() => jaeger.stop());
    const { traceId, route } = await makeRetriedCall(jaeger.collector);
    const spans = await jaeger.spans(traceId, SPAN_COUNT);
    const childrenOf = (id?: string) => spans.filter((span) => span.parent === id);

    assert.equal(spans.length, SPAN_COUNT);
    assert.notEqual(route[0].address, route[1].address);
    const [root] = childrenOf(undefined);
    const [call] = childrenOf(root.id);
    assert.deepEqual([root.name, call.name], ['checkout', 'shop.Stock/Get']);
    assert.equal(call.tags['rpc.status_code'], 'OK');
    assert.equal(call.tags['ribbon.instance'], route[1].address);
    assert.equal(call.tags.error, undefined);

    const attempts = childrenOf(call.id).map(({ id, tags }) => ({
      number: tags['ribbon.attempt'] as number,
      kind: tags['ribbon.attempt.kind'],
      status: tags['rpc.status_code'],
      error: tags.error,
      address: tags['ribbon.instance'],
      zone: tags['ribbon.zone'],
      service: childrenOf(id)
        .map((span) => span.service)
        .join(),
    }));
    assert.deepEqual(
      attempts.toSorted((a, b) => a.number - b.number),
      [
        { number: 1, kind: 'first', status: 'UNAVAILABLE', error: true, ...route[0] },
        { number: 2, kind: 'next_server', status: 'OK', error: undefined, ...route[1] },
      ],
    );
  });
});
