import assert from 'node:assert/strict';
import { Telemetry } from '../../src/interceptors/telemetry';
import { MAX_ADDRESSES } from '../../src/telemetry/target-metrics';
import { createMetrics } from './sdk';

/** Snapshots stand in for a balancer, since no test can start thousands of servers. */
function setUp() {
  const sdk = createMetrics();
  const warnings: unknown[] = [];
  const snapshot: any = { instances: [], limits: [], breakers: [] };
  const environment: any = { emit: (event: unknown) => warnings.push(event) };
  const telemetry = new Telemetry('ribbon:///echo', sdk, environment, () => snapshot);
  async function deploy(release: number, size: number): Promise<number> {
    snapshot.instances = Array.from({ length: size }, (_, pod) => ({
      address: `pod-${release}-${pod}:80`,
      state: 'ready',
      activeCalls: 2,
    }));
    for (const { address } of snapshot.instances) telemetry.connectTimedOut(address);
    return (await sdk.all()).flatMap((metric): unknown[] => metric.dataPoints).length;
  }
  return { ...sdk, warnings, deploy };
}

describe('metrics of instances that come and go', () => {
  it('start at 0, so that rate() sees the first step', async () => {
    const { deploy, points } = setUp();
    await deploy(1, 1);
    for (const name of ['read_timeouts', 'hedges', 'ejections', 'retries', 'retries_denied']) {
      assert.equal((await points(`ribbon.${name}`))[0].value, 0);
    }
  });

  it('show no active calls on a departed instance', async () => {
    const { deploy, by } = setUp();
    await deploy(1, 1);
    await deploy(2, 1);
    assert.deepEqual(await by('ribbon.active_calls', 'ribbon.instance'), { 'pod-2-0:80': 2 });
  });

  it('stop gaining series, warn once, and keep the totals right', async () => {
    const { deploy, by, warnings } = setUp();
    const size = MAX_ADDRESSES / 2;
    const series: number[] = [];
    for (let release = 0; release < 6; release++) series.push(await deploy(release, size));

    assert.equal(series[5], series[2]);
    assert.equal(warnings.length, 1);
    assert.deepEqual(await by('ribbon.active_calls', 'ribbon.instance'), { other: 2 * size });
    const timeouts = await by('ribbon.connect_timeouts', 'ribbon.instance');
    assert.deepEqual([Object.keys(timeouts).length, timeouts.other], [MAX_ADDRESSES + 1, 4 * size]);
  });
});
