import assert from 'node:assert/strict';
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  realpathSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Ajv } from 'ajv';
import { fromRoot } from '../../test/support/paths';
import { run, runNode } from '../../test/support/run';
import { startStockServers } from '../../test/support/stock-servers';
import { scratchFolder } from '../support/programs';

const manifestOf = (folder: string) =>
  JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));

const peerRanges = Object.entries<string>(manifestOf(fromRoot()).peerDependencies);
const PEERS = {
  oldest: peerRanges.map(([name, range]) => `${name}@${range.replace('^', '')}`),
  newest: peerRanges.map(([name, range]) => `${name}@${range}`),
};

const SOURCES = {
  async 'npm pack'() {
    const folder = scratchFolder();
    await run('npm', ['pack', '--pack-destination', folder], { cwd: fromRoot() });
    return join(folder, readdirSync(folder)[0]!);
  },

  /** A repository of the work tree as it is now, which has no dist/ for npm to fall back on. */
  async 'a git URL'() {
    const cwd = scratchFolder();
    const list = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
    for (const file of (await run('git', list, { cwd: fromRoot() })).split('\0')) {
      if (file && existsSync(fromRoot(file))) cpSync(fromRoot(file), join(cwd, file));
    }
    const identity = ['-c', 'user.name=test', '-c', 'user.email=test@localhost'];
    for (const args of [['init'], ['add', '.'], ['commit', '--no-gpg-sign', '-m', 'Copy']]) {
      await run('git', [...identity, ...args], { cwd });
    }
    return `git+${pathToFileURL(cwd)}`;
  },
};

/** An environment whose `node` is the given version. */
async function environmentWith(nodeVersion: number) {
  const folder = fromRoot(`.tools/node-${nodeVersion}/bin`);
  assert.ok(existsSync(folder), `Node ${nodeVersion} is not installed: run .ci/install-programs`);
  const env = { PATH: folder + delimiter + process.env.PATH };
  assert.match(await run('node', ['--version'], { env }), new RegExp(`^v${nodeVersion}\\.`));
  return env;
}

for (const [source, peers] of [
  ['npm pack', 'oldest'],
  ['npm pack', 'newest'],
  ['a git URL', 'newest'],
] as const) {
  describe(`the package, installed from ${source} beside its ${peers} peers`, () => {
    let cwd: string;
    const compile = (typescriptIn: string, ...flags: string[]) => {
      const tsc = join(typescriptIn, 'node_modules/typescript/bin/tsc');
      const strict = ['--strict', '--module', 'node16', '--target', 'es2022', '--types', 'node'];
      return runNode([tsc, ...strict, ...flags, 'main.cts', 'main.mts'], { cwd });
    };

    before(async function () {
      this.timeout(600_000);
      cwd = scratchFolder();
      writeFileSync(join(cwd, 'package.json'), '{ "private": true }');
      const tools = ['@grpc/proto-loader', 'typescript@5', '@types/node@20'];
      const packages = [await SOURCES[source](), ...PEERS[peers], ...tools];
      await run('npm', ['install', '--no-audit', '--no-fund', ...packages], { cwd });
      cpSync(fromRoot('protos/shop/stock.proto'), join(cwd, 'stock.proto'));
      for (const file of ['main.cts', 'main.mts']) {
        cpSync(fromRoot('interop/package/consumer.ts'), join(cwd, file));
      }
      await compile(fromRoot(), '--noCheck');
    });

    it('has types that a strict program compiles against, in TypeScript 5 and 7', async () => {
      for (const folder of [cwd, fromRoot()]) assert.equal(await compile(folder, '--noEmit'), '');
    });

    it('has a JSON Schema, at both of the paths that the docs give', () => {
      const file = createRequire(join(cwd, 'main.cjs')).resolve('grpc-ribbon/schema.json');
      assert.equal(file, realpathSync(join(cwd, 'node_modules/grpc-ribbon/dist/schema.json')));
      const accepts = new Ajv({ strict: false }).compile(JSON.parse(readFileSync(file, 'utf8')));
      const configWith = (ribbon: object) => ({ methodConfig: [{ name: [{}], ribbon }] });
      assert.ok(accepts(configWith({ readTimeout: '1s' })));
      assert.ok(!accepts(configWith({ readTimeuot: '1s' })));
    });

    it("reads both kinds of Spring's files, whose parsers it loads late", async () => {
      writeFileSync(join(cwd, 'a.yml'), 'stock.ribbon.listOfServers: 127.0.0.1:1');
      writeFileSync(join(cwd, 'b.properties'), 'ribbon.ReadTimeout=1234');
      const read = "require('grpc-ribbon').readRibbonConfig(['a.yml', 'b.properties'], 'stock')";
      const config = JSON.parse(await runNode(['-p', `JSON.stringify(${read})`], { cwd }));
      assert.deepEqual(config.loadBalancingConfig[0].ribbon.listOfServers, ['127.0.0.1:1']);
      assert.equal(config.methodConfig[0].ribbon.readTimeout, 1234);
    });

    for (const nodeVersion of [20, 22, 24]) {
      for (const [way, file] of [
        ['require', 'main.cjs'],
        ['import', 'main.mjs'],
      ] as const) {
        it(`balances and retries calls through ${way}, on Node ${nodeVersion}`, async () => {
          const { addresses, calls } = await startStockServers(3, { failFirst: true });
          const env = await environmentWith(nodeVersion);
          const counted = JSON.parse(await run('node', [file, ...addresses], { cwd, env }));
          const received = ['A', 'B', 'C'].map(
            (name) => calls.filter(({ server }) => server === name).length,
          );
          assert.deepEqual(counted, received);
          assert.deepEqual(received.sort(), [3, 3, 4]);
        });
      }

      it(`runs the grpc-ribbon command on Node ${nodeVersion}`, async () => {
        const { addresses } = await startStockServers(2);
        const env = await environmentWith(nodeVersion);
        const command = (...args: string[]) =>
          run(join(cwd, 'node_modules/.bin/grpc-ribbon'), args, { cwd, env });
        const settings = `stock: { ribbon: { listOfServers: "${addresses}", ReadTimeout: 1234 } }`;
        writeFileSync(join(cwd, 'application.yml'), settings);
        const config = await command('convert', 'application.yml', '--client', 'stock');
        writeFileSync(join(cwd, 'config.json'), config);
        const checked = await command('check', 'config.json', '--proto', 'stock.proto');
        assert.match(checked, /shop\.Stock\/Get[^]*readTimeout.*1\.?234/);
        const probed = await command('probe', 'ribbon:///stock', '--config', 'config.json');
        for (const address of addresses) assert.match(probed, new RegExp(`${address}.*ready`));
      });
    }
  });
}
