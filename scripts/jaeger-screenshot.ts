/** Takes the picture in docs/tracing.md from Jaeger's own UI: `npm run screenshot`. */
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { writeFileSync } from 'node:fs';
import type { Readable, Writable } from 'node:stream';
import { startJaeger } from '../interop/jaeger/jaeger';
import { makeRetriedCall, SPAN_COUNT } from '../interop/jaeger/retried-call';
import { findProgram, scratchFolder } from '../interop/support/programs';
import { fromRoot } from '../test/support/paths';
import { until } from '../test/support/until';

const CHROMIUM_FLAGS = [
  '--headless',
  '--remote-debugging-pipe',
  // Chromium's sandbox cannot start as root, as in a container. It loads only our own Jaeger.
  '--no-sandbox',
  // The page asks for an icon font from the internet.
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  '--no-proxy-server',
  '--hide-scrollbars',
];
const VIEWPORT = { width: 1400, height: 1035, deviceScaleFactor: 1, mobile: false };
const SECOND_ATTEMPT_ROW = 4;

/** Opens a page and speaks the DevTools protocol to it: JSON messages, each ended by a NUL. */
async function openPage(url: string) {
  const flags = [...CHROMIUM_FLAGS, `--user-data-dir=${scratchFolder()}`];
  const chromium = spawn(findProgram('chromium'), flags, {
    stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'],
  });
  const replies = new EventEmitter();
  let unread = '';
  (chromium.stdio[4] as Readable).setEncoding('utf8').on('data', (text: string) => {
    const messages = (unread + text).split('\0');
    unread = messages.pop() ?? '';
    for (const reply of messages.map((message) => JSON.parse(message))) {
      replies.emit(String(reply.id), reply);
    }
  });
  let id = 0;
  async function send(method: string, params: object, sessionId?: string): Promise<any> {
    const message = JSON.stringify({ id: ++id, method, params, sessionId });
    (chromium.stdio[3] as Writable).write(`${message}\0`);
    const [reply] = await once(replies, String(id), { signal: AbortSignal.timeout(60_000) });
    if (reply.error) throw new Error(`${method}: ${reply.error.message}`);
    return reply.result;
  }
  const { targetId } = await send('Target.createTarget', { url });
  const { sessionId } = await send('Target.attachToTarget', { targetId, flatten: true });
  return {
    send: (method: string, params = {}) => send(method, params, sessionId),
    close: () => Promise.all([once(chromium, 'exit'), send('Browser.close', {})]),
  };
}

async function photograph(url: string): Promise<Buffer> {
  const page = await openPage(url);
  const runOnce = (expression: string): Promise<void> =>
    until(async () => !(await page.send('Runtime.evaluate', { expression })).exceptionDetails);
  try {
    await page.send('Emulation.setDeviceMetricsOverride', VIEWPORT);
    await runOnce(`document.querySelectorAll('.span-name')[${SECOND_ATTEMPT_ROW}].click()`);
    await runOnce(`document.querySelector('.AccordianKeyValues--header').click()`);
    // Without their font, these icons are empty boxes.
    await runOnce(`for (const icon of document.querySelectorAll('.anticon')) icon.remove()`);
    return Buffer.from((await page.send('Page.captureScreenshot')).data, 'base64');
  } finally {
    await page.close();
  }
}

async function main(): Promise<void> {
  const jaeger = await startJaeger();
  try {
    const { traceId } = await makeRetriedCall(jaeger.collector);
    await jaeger.spans(traceId, SPAN_COUNT);
    writeFileSync(fromRoot('docs/jaeger.png'), await photograph(`${jaeger.ui}/trace/${traceId}`));
  } finally {
    await jaeger.stop();
  }
}

void main();
