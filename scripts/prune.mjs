// Usage: node scripts/prune.mjs OUT_DIR SOURCE_DIR
// tsc leaves the output of a deleted source file behind, where it would be run as a test or packed.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

const [outDir, sourceDir] = process.argv.slice(2);
const COMPILED = /\.([cm]?)js(?:\.map)?$|\.d\.([cm]?)ts$/;

for (const file of existsSync(outDir) ? readdirSync(outDir, { recursive: true }) : []) {
  const source = file.replace(COMPILED, '.$1$2ts');
  if (source !== file && !existsSync(join(sourceDir, source))) rmSync(join(outDir, file));
}
