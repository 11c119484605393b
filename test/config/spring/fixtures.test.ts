import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { fromRoot } from '../../support/paths';
import { refusal } from '../helpers';
import { readFiles } from './helpers';

const fixture = (name: string) => readFileSync(fromRoot('test/fixtures/spring', name), 'utf8');

const SAVED_AS = {
  'as it is': (text: string) => text,
  'with a BOM, CRLF and trailing spaces': (text: string) =>
    `\uFEFF${text.replaceAll('\n', '  \r\n')}`,
  'with CR and blank lines': (text: string) => text.replaceAll('\n', '\r\r'),
};

const REFUSALS = {
  'seat-map': /:3:5: .*CanaryWeightRandomRule" is a custom Java rule.*options\.rules/,
  other: /^\S+:1: ribbon\.ConnectionTimeout: unknown key; did you mean ConnectTimeout\?$/,
  'Loan-Desk':
    /ConnectionTimeOut: .* ConnectTimeout\?\n.*RetiresNextServer: .* MaxAutoRetriesNextServer\?\n.*Reties: .* MaxAutoRetries\?/,
  info: /no Ribbon settings for "info"/,
};

describe("Spring's files in the forms that people write", () => {
  for (const { file, client, profile, env = {}, expect, refuse } of JSON.parse(
    fixture('expected.json'),
  ).cases) {
    const read = (text: string) => readFiles({ [file]: text }, { client, profiles: profile, env });

    it(`${file}: ${[client, profile, ...Object.keys(env)].filter(Boolean).join(', ')}`, () => {
      if (refuse)
        return assert.match(
          refusal(() => read(fixture(file))),
          REFUSALS[client],
        );
      const expected = Object.entries(expect).map(([key, value]) => [
        key.replace(/Ms$/, ''),
        value,
      ]);
      for (const [how, save] of Object.entries(SAVED_AS)) {
        const { keys } = read(save(fixture(file)));
        assert.deepEqual(keys, { rule: 'RoundRobinRule', ...Object.fromEntries(expected) }, how);
      }
    });
  }
});
