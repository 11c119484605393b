import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { plainChannelConfig, resolvePolicy, unmatchedNames } from '../../src/config';
import { locate, parseJson } from '../../src/config/json-text';
import { matchesProfiles } from '../../src/config/spring/profile-expression';
import { ConfigError } from '../../src/support/config-error';
import { fromRoot } from '../support/paths';
import { method, parse, writeFiles } from './helpers';
import { readPaths } from './spring/helpers';

const RUNS = { seed: 20, numRuns: Number(process.env.PROPERTY_RUNS ?? 500) };
const fixture = (name: string) => readFileSync(fromRoot('test/fixtures', name), 'utf8');

/** Undefined after an error of ours, which must be fit for a terminal. Any other error fails. */
function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    assert.doesNotMatch(error.message.replaceAll('\n', ''), /\p{Cc}|\[object /u);
    return undefined;
  }
}

/** A sample with a few stretches of it replaced. */
function damaged(samples: string[], pieces: string[]) {
  const piece = fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: 'binary', maxLength: 3 }));
  const edits = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.nat(6), piece), { maxLength: 4 });
  return fc.tuple(fc.constantFrom(...samples), edits).map(([sample, list]) =>
    list.reduce((text, [place, length, inserted]) => {
      const at = place % (text.length + 1);
      return text.slice(0, at) + inserted + text.slice(at + length);
    }, sample),
  );
}

function membersOf(value: any): [parent: any, key: string][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key) => [
    [value, key] as [any, string],
    ...membersOf(value[key]),
  ]);
}

describe('any input gives a value or a ConfigError', () => {
  const full = fixture('config/full.json');

  function use(input: unknown) {
    const config = attempt(() => parse(input));
    if (!config) return;
    const policy = resolvePolicy(config, method());
    assert.ok(policy.timeout > 0 && policy.readTimeout > 0 && policy.maxAutoRetriesNextServer >= 0);
    unmatchedNames(config, [method()]);
    attempt(() => plainChannelConfig(config));
  }

  it('a config with any value, or any key, at any place', () => {
    const anything = fc.anything({
      withBigInt: true,
      withDate: true,
      withMap: true,
      withNullPrototype: true,
      withSparseArray: true,
      maxDepth: 2,
    });
    const keys = ['__proto__', 'toString', ...membersOf(JSON.parse(full)).map(([, key]) => key)];
    const newKey = fc.option(fc.oneof(fc.constantFrom(...keys), fc.string()), { freq: 2 });
    fc.assert(
      fc.property(fc.noBias(fc.nat()), newKey, anything, (place, otherKey, value) => {
        const config = JSON.parse(full);
        const members = membersOf(config);
        const [parent, key] = members[place % members.length];
        const at = otherKey === null || Array.isArray(parent) ? key : otherKey;
        Object.defineProperty(parent, at, { value, enumerable: true });
        use(config);
      }),
      RUNS,
    );
  });

  it('damaged JSON text', () => {
    fc.assert(fc.property(damaged([full], ['', ...'{}[]",:\\-1e'.split('')]), use), RUNS);
  });

  it('valid JSON, which reads as JSON.parse has it', () => {
    fc.assert(
      fc.property(fc.json({ maxDepth: 5, stringUnit: 'binary' }), fc.string(), (text, path) => {
        assert.deepEqual(parseJson(text), JSON.parse(text));
        assert.match(locate(text, path), /^\d+:\d+$/);
      }),
      RUNS,
    );
  });

  const springSamples = {
    'app.yml': ['01-client-nested.yml', '10-multidoc-profiles.yml', '11-env-defaults.yml'],
    'app.properties': ['02-client-full.properties', '15-misspelt.properties'],
  };
  for (const [name, samples] of Object.entries(springSamples)) {
    it(`a damaged ${name}`, () => {
      const [path] = writeFiles({ [name]: '' });
      const texts = samples.map((file) =>
        fixture(`spring/${file}`).replace(/price-book|parcels|ledger-api/g, 'stock'),
      );
      const pieces = [
        '',
        '${',
        '\n---\n',
        '\n#---\n',
        '\\u',
        ' &a ',
        ' *a ',
        '<<: ',
        '- ',
        '!!set ',
        '[0]',
        ...'\n\t\\{}[]:,!&|?"@0'.split(''),
      ];
      fc.assert(
        fc.property(damaged(texts, pieces), (text) => {
          writeFileSync(path, text);
          const read = attempt(() => readPaths([path], { validate: false }));
          // What converts must also load.
          if (read) parse(read.config);
        }),
        RUNS,
      );
    });
  }

  it('a profile expression, whose negation gives the opposite', () => {
    const matches = (value: string) =>
      attempt(() => matchesProfiles({ name: 'on', where: 'here', value }, new Set('a')));
    fc.assert(
      fc.property(
        fc.string({ unit: fc.constantFrom(...'aab!&|() '.split('')), maxLength: 7 }),
        (text) => {
          const result = matches(text);
          if (result !== undefined && text.trim()) assert.equal(matches(`!(${text})`), !result);
        },
      ),
      RUNS,
    );
  });
});
