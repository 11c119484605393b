// Writes the package's JavaScript and its JSON Schema. One file loads far sooner than 170 do.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { buildSync } from 'esbuild';

const { name, dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
// Left outside, valibot's exports are copied once per importing file, which doubles the time to
// load. It stays a dependency because the public types refer to it.
const INLINED = 'valibot';
const packages = [name, ...Object.keys({ ...dependencies, ...peerDependencies })];
const external = packages.filter((other) => other !== INLINED);
const common = { bundle: true, platform: 'node', target: 'node20', external };
const licence = readFileSync(`node_modules/${INLINED}/LICENSE.md`, 'utf8');

buildSync({
  ...common,
  entryPoints: ['src/index.ts', 'src/cli/main.ts'],
  outdir: 'dist',
  footer: { js: `/*! Includes ${INLINED}.\n\n${licence}*/` },
});

const printer = buildSync({ ...common, entryPoints: ['scripts/json-schema.mjs'], write: false });
writeFileSync(
  'dist/schema.json',
  execFileSync(process.execPath, { input: printer.outputFiles[0].contents }),
);
