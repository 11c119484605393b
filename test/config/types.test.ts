import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { fromRoot } from '../support/paths';
import { jsonSchema, printTypes } from './print-types';

describe('what an editor shows of the config', () => {
  it('describes every key', () => {
    const bare: string[] = [];
    JSON.stringify(jsonSchema, (name, value) => {
      if (name !== 'properties') return value;
      for (const [key, node] of Object.entries<any>(value)) {
        if (!node.description && node.const === undefined) bare.push(key);
      }
      return value;
    });
    assert.deepEqual(bare, []);
  });

  for (const [file, text] of printTypes()) {
    it(`has ${file} in step with the schema`, async () => {
      const filepath = fromRoot('src/config/types', file);
      const expected = await format(text, { ...(await resolveConfig(filepath)), filepath });
      if (process.env.UPDATE_TYPES) writeFileSync(filepath, expected);
      assert.equal(readFileSync(filepath, 'utf8'), expected, 'run UPDATE_TYPES=1 npm test');
    });
  }
});
