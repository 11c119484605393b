import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseConfig } from '../src/config';
import { isLoadBalancerNameRegistered } from '../src/support/grpc-internals';
import { compileBlocks } from './docs/compile-blocks';
import { readPage, readPages } from './docs/pages';
import type { Block, Page } from './docs/pages';
import { runConfined } from './docs/run-confined';
import { fromRoot } from './support/paths';
import { startStockServers } from './support/stock-servers';

const isTypeScript = (block: Block) => ['ts', 'typescript'].includes(block.language);

function withOwnPorts(text: string, addresses: string[]): string {
  return text.replace(/\b700([123])\b/g, (_, nth) => addresses[nth - 1]!.split(':')[1]!);
}

/** A relative import in the docs means a file of examples/clients. */
function withExampleImports(code: string): string {
  return code.replace(/(?<=from ['"])\.\/(.+?)(?:\.js)?(?=['"])/g, (_, name) =>
    pathToFileURL(require.resolve(`../examples/clients/${name}.js`)).toString(),
  );
}

/** Runs it in a folder that has the protos, and the files that earlier blocks of its page show. */
async function runBlock(page: Page, block: Block, code: string, cwd: string) {
  const { addresses, calls } = await startStockServers(3);
  cpSync(fromRoot('protos'), join(cwd, 'protos'), { recursive: true });
  for (const { fileName, text } of page.blocks.filter(({ line }) => line < block.line)) {
    if (fileName) writeFileSync(join(cwd, fileName), withOwnPorts(text, addresses));
  }
  writeFileSync(join(cwd, 'block.mjs'), withExampleImports(withOwnPorts(code, addresses)));
  const output = await runConfined(['block.mjs'], addresses, cwd);
  // An example may print a call's error and still exit with 0.
  assert.doesNotMatch(output, /\d+ (UNAVAILABLE|UNIMPLEMENTED|INTERNAL|DEADLINE_EXCEEDED):/);
  if (/stock\.(get|take)\b/i.test(code)) assert.ok(calls.length > 0, 'no call reached a server');
}

function validate(page: Page, block: Block): void {
  const code = page.blocks.filter(isTypeScript).map(({ text }) => text);
  const customRules = [...code.join().matchAll(/\brules: \{\s*(\w+)/g)].map(([, name]) => name!);
  const isPolicyRegistered = isLoadBalancerNameRegistered;
  parseConfig(block.text, { customRules, hasRedis: true, isPolicyRegistered });
}

function resolves(page: Page, link: string): boolean {
  const [file, anchor] = decodeURI(link).split('#');
  const path = file ? posix.join(posix.dirname(page.path), file) : page.path;
  if (path.startsWith('..') || !existsSync(fromRoot(path))) return false;
  return !anchor || !path.endsWith('.md') || readPage(path).anchors.includes(anchor);
}

describe('the docs', () => {
  const pages = readPages();
  const programs = pages.flatMap((page) => page.blocks.filter(isTypeScript));
  let folder: string;
  let compiled: ReturnType<typeof compileBlocks>;

  before(function () {
    this.timeout(120_000);
    mkdirSync(fromRoot('build'), { recursive: true });
    folder = mkdtempSync(fromRoot('build/docs-'));
    compiled = compileBlocks(
      folder,
      programs.map(({ text }) => text),
    );
  });
  after(() => rmSync(folder, { recursive: true, force: true }));

  for (const page of pages) {
    it(`${page.path} has no broken link`, () => {
      const relative = page.links.filter((link) => !/^[a-z]+:/i.test(link));
      assert.deepEqual(
        relative.filter((link) => !resolves(page, link)),
        [],
      );
    });

    for (const block of page.blocks) {
      const place = `${page.path}:${block.line}`;
      if (isTypeScript(block)) {
        it(`${place} compiles and runs`, async () => {
          const { errors, code } = compiled[programs.indexOf(block)]!;
          assert.deepEqual(errors, []);
          await runBlock(page, block, code, mkdtempSync(join(folder, 'run-')));
        });
      } else if (block.language === 'json' && /loadBalancingConfig|methodConfig/.test(block.text)) {
        it(`${place} is a valid service config`, () => validate(page, block));
      }
    }
  }
});
