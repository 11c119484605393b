/** Takes the picture in docs/tracing.md from Jaeger's own UI: `npm run screenshot`. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { startJaeger } from '../interop/jaeger/jaeger';
import { makeRetriedCall, SPAN_COUNT } from '../interop/jaeger/retried-call';
import { findProgram, scratchFolder } from '../interop/support/programs';
import { fromRoot } from '../test/support/paths';

async function main(): Promise<void> {
  const picture = fromRoot('docs/jaeger.png');
  const jaeger = await startJaeger();
  try {
    const { traceId } = await makeRetriedCall(jaeger.collector);
    await jaeger.spans(traceId, SPAN_COUNT);
    const flags = [
      '--headless',
      // Chromium's sandbox cannot start as root, as in a container. It loads only the page below.
      '--no-sandbox',
      `--user-data-dir=${scratchFolder()}`,
      // The page asks for a font from the internet.
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
      '--no-proxy-server',
      '--hide-scrollbars',
      '--window-size=1400,640',
      '--virtual-time-budget=10000',
      `--screenshot=${picture}`,
    ];
    // A search opens the details of the spans that match.
    const page = `${jaeger.ui}/trace/${traceId}?uiFind=next_server`;
    await promisify(execFile)(findProgram('chromium'), [...flags, page], { timeout: 60_000 });
    console.log(`Wrote ${picture}`);
  } finally {
    await jaeger.stop();
  }
}

void main();
