import assert from 'node:assert/strict';
import { mkdirSync, renameSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../support/until';
import { startFeed } from './feed';
import { temporaryFolder } from './registry';

const [A, B, C] = ['10.0.0.1:1', '10.0.0.2:1', '10.0.0.3:1'];

describe('the file source', () => {
  let folder: string;
  let path: string;
  const follow = () => startFeed({ discovery: { type: 'file', path } });
  const write = (file: string, ...list: unknown[]) => writeFileSync(file, JSON.stringify(list));

  beforeEach(() => {
    folder = temporaryFolder();
    path = join(folder, 'servers.json');
  });

  it('follows edits and atomic renames', async () => {
    write(path, A);
    const { shows, warnings, feed, clock } = follow();
    await shows(A);
    write(path, B);
    await shows(B);
    write(`${path}.new`, C);
    renameSync(`${path}.new`, path);
    await shows(C);
    feed.close();
    assert.deepEqual([warnings, clock.timers], [[], 0]);
  });

  it("follows a ConfigMap's symlink swap", async () => {
    symlinkSync('..data/servers.json', path);
    const { shows, lists } = follow();
    for (const [index, address] of [A, B, C].entries()) {
      mkdirSync(join(folder, `..${index}`));
      write(join(folder, `..${index}`, 'servers.json'), address);
      symlinkSync(`..${index}`, join(folder, '..data_tmp'));
      renameSync(join(folder, '..data_tmp'), join(folder, '..data'));
      rmSync(join(folder, `..${index - 1}`), { recursive: true, force: true });
      await shows(address);
    }
    assert.equal(lists.length, 3);
  });

  it('keeps the list while the file is broken or gone, with one warning', async () => {
    write(path, A);
    const { shows, reach, failures, warnings, lists } = follow();
    await shows(A);
    writeFileSync(path, '["10.0');
    await reach(() => failures.length > 0);
    rmSync(path);
    await reach(() => failures.at(-1)!.includes('ENOENT'));
    write(path, B);
    await shows(B);
    assert.deepEqual([lists.length, warnings.length], [2, 1]);
  });

  it('does not warn of a file that it caught half written', async () => {
    write(path, A);
    const { shows, clock, warnings } = follow();
    await until(() => clock.next === 200);
    writeFileSync(path, '');
    clock.advance(200);
    await until(() => clock.next === 200);
    write(path, B);
    await shows(B);
    assert.deepEqual(warnings, []);
  });

  it('reads a BOM, CRLF, blank lines and other letter case', async () => {
    writeFileSync(path, '\uFEFF\r\n[\r\n\r\n{ "Address": " 10.0.0.1:1", "WEIGHT": 2 }\r\n]\r\n');
    const { shows, lists, warnings } = follow();
    await shows(A);
    assert.deepEqual([lists[0][0].weight, warnings], [2, []]);
  });

  it('reads a quoted weight and an unquoted zone', async () => {
    write(path, { address: A, weight: '2.5', zone: 1 });
    const { shows, lists } = follow();
    await shows(A);
    assert.deepEqual([lists[0][0].weight, lists[0][0].zone], [2.5, '1']);
  });

  for (const [reason, prepare] of [
    [/servers.json.*ENOENT/, () => {}],
    [/not a regular file/, () => mkdirSync(path)],
    [/expected a list/, () => writeFileSync(path, '{}')],
    [/utf-8/i, () => writeFileSync(path, '\uFEFF[]', 'utf16le')],
    [/neither "host:port"/, () => writeFileSync(path, '['.repeat(1e5) + ']'.repeat(1e5))],
    [/larger than 32 MiB/, () => (write(path), truncateSync(path, 2 ** 25 + 1))],
  ] as const) {
    it(`fails with ${reason.source}`, async () => {
      prepare();
      assert.match(await follow().firstFailure(), reason);
    });
  }
});
