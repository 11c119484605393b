import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fromRoot } from '../support/paths';

const TSC = join(dirname(require.resolve('typescript/package.json')), 'bin/tsc');

/**
 * Type-checks each source as a strict ES module of its own, beside the files of examples/clients.
 * `folder` must be inside the checkout, for packages to resolve.
 */
export function compileBlocks(folder: string, sources: string[]) {
  const files = sources.map((source, index) => {
    writeFileSync(join(folder, `block-${index}.mts`), source);
    return `block-${index}.mts`;
  });
  const compilerOptions = {
    strict: true,
    module: 'preserve',
    target: 'es2023',
    types: ['node'],
    experimentalDecorators: true,
    skipLibCheck: true,
    rootDirs: ['.', fromRoot('examples/clients')],
    rootDir: fromRoot(),
    outDir: 'out',
  };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));
  const { stdout, stderr, status } = spawnSync(process.execPath, [TSC, '--pretty', 'false'], {
    cwd: folder,
    encoding: 'utf8',
  });
  const errors = stdout.split(/\n(?! )/).filter(Boolean);
  const isOwn = (error: string) => error.startsWith('block-');
  if (status !== 0 && (errors.length === 0 || !errors.every(isOwn))) throw Error(stdout + stderr);
  const emitted = join(folder, 'out', relative(fromRoot(), folder));
  return files.map((file) => ({
    errors: errors.filter((error) => error.startsWith(file)),
    code: readFileSync(join(emitted, file.replace(/mts$/, 'mjs')), 'utf8'),
  }));
}
