import assert from 'node:assert/strict';
import { runNode } from '../support/run';

describe('importing the package', () => {
  it("loads one file of ours, and no library for Spring's files", async () => {
    const script = `
      require(${JSON.stringify(require.resolve('grpc-ribbon'))});
      console.log(Object.keys(require.cache).join('\\n').replaceAll('\\\\', '/'));`;
    const loaded = await runNode(['-e', script]);
    assert.equal(loaded.split('\n').filter((file) => /^(?!.*node_modules).+/.test(file)).length, 1);
    assert.doesNotMatch(loaded, /node_modules\/(yaml|dot-properties)\//);
  });
});
