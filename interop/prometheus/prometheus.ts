import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterTest } from '../../test/support/cleanup';
import { until } from '../../test/support/until';
import { freePorts, scratchFolder, startProgram } from '../support/programs';

/** Runs PromQL. The answer maps the values of `labels`, joined by spaces, to a number. */
export type Query = (promql: string, ...labels: string[]) => Promise<Record<string, number>>;

/** Starts a Prometheus that scrapes `target` until the test ends, and waits for its first scrape. */
export async function startPrometheus(target: string): Promise<Query> {
  const [port] = await freePorts(1);
  const folder = scratchFolder();
  const config = {
    global: { scrape_interval: '250ms' },
    scrape_configs: [{ job_name: 'client', static_configs: [{ targets: [target] }] }],
  };
  writeFileSync(join(folder, 'config.yml'), JSON.stringify(config));
  const program = startProgram('prometheus', [
    `--config.file=${join(folder, 'config.yml')}`,
    `--storage.tsdb.path=${join(folder, 'data')}`,
    `--web.listen-address=127.0.0.1:${port}`,
  ]);
  afterTest(() => program.stop());

  const query: Query = async (promql, ...labels) => {
    const url = `http://127.0.0.1:${port}/api/v1/query?query=${encodeURIComponent(promql)}`;
    const reply: any = await (await fetch(url)).json();
    if (reply.status !== 'success') throw new Error(`${promql}: ${reply.error}`);
    return Object.fromEntries(
      reply.data.result.map(({ metric, value }: any) => [
        labels.map((label) => metric[label]).join(' '),
        Number(value[1]),
      ]),
    );
  };
  const hasScraped = (): Promise<boolean> =>
    query('up', 'job').then(
      ({ client }) => client === 1,
      () => false,
    );
  await until(hasScraped, 60_000).catch(() => {
    throw new Error(`Prometheus did not scrape ${target}:\n${program.output()}`);
  });
  return query;
}
