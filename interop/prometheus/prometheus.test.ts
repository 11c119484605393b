import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { PrometheusExporter } from '@opentelemetry/exporter-prometheus';
import { MeterProvider } from '@opentelemetry/sdk-metrics';
import { afterTest } from '../../test/support/cleanup';
import { configOf, createClient } from '../../test/support/client';
import { unary } from '../../test/support/echo';
import { fromRoot } from '../../test/support/paths';
import { hang, startServers } from '../../test/support/servers';
import { until } from '../../test/support/until';
import { startProxy } from '../../test/support/driving';
import { freePorts } from '../support/programs';
import { startPrometheus } from './prometheus';

const INSTANCE = 'ribbon_instance';

/** Each query of the docs, by the comment that it starts with. */
function documentedQueries(): Map<string, string> {
  const page = readFileSync(fromRoot('docs/metrics.md'), 'utf8');
  const blocks = page.matchAll(/```promql\s+(# ([^\r\n]+)[^`]+)```/g);
  return new Map([...blocks].map(([, query, title]) => [title, query]));
}

describe('Prometheus', () => {
  it("answers the docs' queries while one instance hangs and one cannot be dialled", async () => {
    const [port] = await freePorts(1);
    const exporter = new PrometheusExporter({ host: '127.0.0.1', port });
    const meterProvider = new MeterProvider({ readers: [exporter] });
    afterTest(() => meterProvider.shutdown());
    const { servers, arrivals } = await startServers(2);
    const [healthy, hung] = servers;
    const mute = await startProxy();
    const listOfServers = [healthy.address, hung.address, mute.address];
    const balancer = { listOfServers, rule: 'RoundRobinRule', instanceBreaker: { failures: 100 } };
    const config = configOf({ ...balancer, connectTimeout: '9s' }, { readTimeout: '8s' });
    const { client, clock, states } = createClient(config, { meterProvider });
    await until(() => states().filter((state) => state === 'ready').length === 2);
    // A new channel waits a little for its other connections.
    clock.advance(1000);
    await unary(client, 'Read');
    const query = await startPrometheus(`127.0.0.1:${port}`);

    // The dial times out, and so do 10 of 20 calls. Then 3 of 6 streams are left hanging.
    hung.behaviour = hang;
    let answered = 0;
    const replies = Array.from({ length: 20 }, () => unary(client, 'Read').then(() => answered++));
    await until(() => arrivals.length === 21 && answered === 10);
    clock.advance(8000);
    await Promise.all(replies);
    await until(() => states()[1] === 'ready');
    for (let count = 0; count < 6; count++)
      client
        .Watch({})
        .on('error', () => {})
        .resume();

    // rate() extrapolates by up to one scrape, which fades as the samples add up.
    await until(async () => (await query('count_over_time(up[1m])'))[''] >= 40, 45_000);
    const queries = documentedQueries();
    const ask = (title: string, ...labels: string[]) => {
      const promql = queries.get(title) ?? assert.fail(`The docs have no query "${title}"`);
      queries.delete(title);
      return query(promql, ...labels);
    };
    const perMinute = async (title: string, ...labels: string[]) =>
      Object.entries(await ask(title, ...labels))
        .filter(([, rate]) => rate !== 0)
        .map(([series, rate]) => [series, Math.round(rate * 60)]);

    assert.deepEqual(await perMinute('Connect timeouts per second', INSTANCE), [[mute.address, 1]]);
    assert.deepEqual(await perMinute('Read timeouts per second', INSTANCE), [[hung.address, 10]]);
    assert.deepEqual(await perMinute('Retries per second', INSTANCE, 'ribbon_attempt_kind'), [
      [`${hung.address} next_server`, 10],
    ]);
    assert.deepEqual(await ask('Active calls', INSTANCE), {
      [healthy.address]: 0,
      [hung.address]: 3,
      [mute.address]: 0,
    });
    // The retried calls took 8 s, which is in the bucket from 7.5 s to 10 s.
    const p99 = await ask('The 99th percentile of call duration, in seconds', 'rpc_method');
    assert.ok(p99['ribbon.test.Echo/Read'] > 7.5 && p99['ribbon.test.Echo/Read'] <= 10);
    assert.deepEqual([...queries.keys()], []);
  });
});
