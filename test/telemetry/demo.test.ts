import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterTest } from '../support/cleanup';
import { until } from '../support/until';

function startDemo(endpoint = '') {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('OTEL_'));
  const env = { ...Object.fromEntries(inherited), OTEL_EXPORTER_OTLP_ENDPOINT: endpoint };
  const demo = spawn(process.execPath, [join(__dirname, '../../examples/demo/main.js')], { env });
  afterTest(() => demo.kill());
  const printed = { out: '', errors: '' };
  demo.stdout.setEncoding('utf8').on('data', (text: string) => (printed.out += text));
  demo.stderr.setEncoding('utf8').on('data', (text: string) => (printed.errors += text));
  // The servers inherit the demo's pipes, so these close only when every process has ended.
  return { demo, printed, allEnded: once(demo, 'close') };
}

async function startCollector() {
  const spans: any[] = [];
  const server = createServer((request, response) => {
    void json(request).then((body: any) => {
      spans.push(...body.resourceSpans[0].scopeSpans[0].spans);
      response.end('{}');
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => server.close());
  return { spans, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

describe('the demo', function () {
  this.timeout(90_000);

  it('runs to its end, prints plain text to a pipe, and exports its traces', async () => {
    const collector = await startCollector();
    const { printed, allEnded } = startDemo(collector.url);
    assert.deepEqual(await allEnded, [0, null]);
    const { out, errors } = printed;
    assert.equal(errors, '');
    assert.ok(!out.includes('\x1b'));
    assert.ok(out.split('\n').every((line) => line.length < 80));

    const sharesOf = (client: string) =>
      [...out.matchAll(new RegExp(`^  ${client} .* ms$`, 'gm'))].map(([row]) =>
        row.match(/\d+(?=%)/g)!.map(Number),
      );
    const [stock, ours] = [sharesOf('round_robin'), sharesOf('grpc-ribbon')];
    assert.deepEqual([stock.length, ours.length], [3, 3]);
    assert.ok(stock[2][2] < 20 && ours[2][2] < 20, `The share of C, once dead:\n${out}`);
    assert.match(out, /attempt 1 +first +C \S+ +UNAVAILABLE.*\n.*attempt 2 +next_server +[ABD] /);

    const [, traceId] = /trace (\w{32})/.exec(out)!;
    assert.equal(collector.spans.filter((span) => span.traceId === traceId).length, 3);
  });

  for (const signal of ['SIGINT', 'SIGKILL'] as const) {
    it(`leaves no process behind after ${signal}`, async () => {
      const { demo, printed, allEnded } = startDemo();
      await until(() => printed.out.includes('Servers:'), 60_000);
      demo.kill(signal);
      assert.deepEqual(await allEnded, [null, signal]);
      assert.equal(printed.errors, '');
    });
  }
});
