import assert from 'node:assert/strict';
import { runNode } from '../support/run';

describe('importing the package', () => {
  it("loads neither the command nor the readers of Spring's files", async () => {
    const script = `
      require(${JSON.stringify(require.resolve('../../src'))});
      console.log(Object.keys(require.cache).join('\\n').replaceAll('\\\\', '/'));`;
    const loaded = await runNode(['-e', script]);
    assert.match(loaded, /src\/config\/spring\/index\.js/);
    assert.doesNotMatch(
      loaded,
      /src\/cli\/|spring\/(?!index)|node_modules\/(yaml|dot-properties)\//,
    );
  });
});
