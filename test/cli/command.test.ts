import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { fromRoot } from '../support/paths';
import { cli, configFile } from './helpers';

const spring = (name: string) => fromRoot('test/fixtures/spring', name);

describe('the grpc-ribbon command', () => {
  it('runs as the program that package.json names', () => {
    const { bin, version } = require('grpc-ribbon/package.json');
    const program = (...args: string[]) =>
      spawnSync(process.execPath, [fromRoot(bin['grpc-ribbon']), ...args], { encoding: 'utf8' });
    assert.equal(program('--version').stdout, `${version}\n`);
    const { status, stderr } = program('check', 'missing.json');
    assert.deepEqual(
      [status, stderr],
      [1, 'missing.json: cannot read: no such file or directory\n'],
    );
  });

  it('has help for each command', async () => {
    assert.match((await cli('--help')).out, /check.*\n.*convert.*\n.*probe/);
    for (const name of ['check', 'convert', 'probe']) {
      const { code, out } = await cli(name, '-h');
      assert.deepEqual([code, out.split(' ', 3)], [0, ['Usage:', 'grpc-ribbon', name]]);
    }
  });

  it('exits 2 on wrong usage', async () => {
    const problems = {
      '': /expected a command/,
      chekc: /did you mean check\?/,
      check: /expected one CONFIG/,
      'check a --jsno': /--jsno/,
      'convert a.yml': /--client NAME/,
      'convert --client a': /at least one FILE/,
      'probe 127.0.0.1:1 --timeout soon': /--timeout/,
      'probe 127.0.0.1:1 --cert a': /--key/,
    };
    for (const [line, problem] of Object.entries(problems)) {
      const { code, out, err } = await cli(...line.split(' '));
      assert.deepEqual([code, out], [2, ''], line);
      assert.match(err.split('\n')[0], problem);
    }
  });

  describe('convert', () => {
    it('prints a config that check accepts, with its notes apart', async () => {
      const files = [spring('06-global-zeroes.yml'), spring('10-multidoc-profiles.yml')];
      const { code, out, err } = await cli(
        'convert',
        ...files,
        '--client',
        'parcels',
        '--profile',
        'live',
      );
      assert.equal(code, 0);
      assert.equal(JSON.parse(out).methodConfig[0].ribbon.readTimeout, 800);
      assert.match(err, /^note: .*zeroes\.yml:11:5: ribbon\.okhttp\.enabled: left out/);
      assert.equal((await cli('check', configFile(out))).code, 0);
    });

    it('prints nothing but the error for a file that it refuses', async () => {
      const { code, out, err } = await cli(
        'convert',
        spring('15-misspelt.properties'),
        '--client',
        'a',
      );
      assert.deepEqual([code, out], [1, '']);
      assert.match(err, /misspelt\.properties:1: .*did you mean ConnectTimeout\?$/);
    });
  });
});
