import { execFile } from 'node:child_process';
import type { ExecFileOptions } from 'node:child_process';
import { promisify } from 'node:util';
import { afterTest } from './cleanup';

/** Runs a program to its end and gives its stdout. If it fails, the error has all that it printed. */
export function run(file: string, args: string[], options: ExecFileOptions = {}) {
  const running = promisify(execFile)(file, args, { ...options, encoding: 'utf8' });
  afterTest(() => running.child.kill('SIGKILL'));
  const output = running.then(
    ({ stdout }) => stdout,
    (error) => Promise.reject(Object.assign(error, { message: error.message + error.stdout })),
  );
  return Object.assign(output, { child: running.child });
}

export function runNode(args: string[], options?: ExecFileOptions) {
  return run(process.execPath, args, options);
}
