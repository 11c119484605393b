import assert from 'node:assert/strict';
import { join } from 'node:path';
import { runNode } from '../support/run';

async function treeOf(first: string, callSpan: boolean): Promise<string[]> {
  const args = [join(__dirname, 'instrumented-program.js'), first, String(callSpan)];
  return JSON.parse(await runNode(args));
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
