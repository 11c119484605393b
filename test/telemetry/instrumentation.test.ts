import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';

async function treeOf(first: string, callSpan: boolean): Promise<string[]> {
  const args = [join(__dirname, 'instrumented-program.js'), first, String(callSpan)];
  return JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
}

describe('beside instrumentation-grpc', () => {
  const theirs = 'grpc.ribbon.test.Echo/Read';
  const ours = 'ribbon.test.Echo/Read';
  const attempt = (indent: string) => [`${indent}${ours} attempt`, `${indent}  ${theirs}`];

  for (const first of ['ribbon', 'instrumentation']) {
    it(`the trace is one tree when ${first} is loaded first`, async () => {
      assert.deepEqual(await treeOf(first, true), [
        'caller',
        `  ${theirs}`,
        `    ${ours}`,
        ...attempt('      '),
        ...attempt('      '),
      ]);
    });

    it(`callSpan: false leaves one span per call when ${first} is loaded first`, async () => {
      assert.deepEqual(await treeOf(first, false), [
        'caller',
        `  ${theirs}`,
        ...attempt('    '),
        ...attempt('    '),
      ]);
    });
  }
});
