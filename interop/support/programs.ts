import { spawn } from 'node:child_process';
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fromRoot } from '../../test/support/paths';

/** Finds a program that `.ci/run` installs. A missing one is an error, never a reason to skip. */
export function findProgram(name: string): string {
  const path = (process.env.PATH ?? '').split(delimiter);
  const found = [fromRoot('.tools/programs/bin'), ...path, '/usr/sbin']
    .map((folder) => join(folder, name))
    .find((file) => existsSync(file));
  if (!found) throw new Error(`${name} is not installed: run .ci/install-programs`);
  return found;
}

export interface Program {
  process: ChildProcess;
  /** What it has printed lately, for error messages. */
  output(): string;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

const running = new Set<ChildProcess>();
const folders: string[] = [];

process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL');
  for (const folder of folders) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});

/** `command` is a program's name or its full path. */
export function startProgram(
  command: string,
  args: string[],
  env: NodeJS.ProcessEnv = {},
): Program {
  const file = command.startsWith('/') ? command : findProgram(command);
  const child = spawn(file, args, { env: { ...process.env, ...env } });
  let output = '';
  const keep = (chunk: Buffer) => (output = (output + chunk.toString()).slice(-16_384));
  child.stdout.on('data', keep);
  child.stderr.on('data', keep);
  running.add(child);
  const exited = once(child, 'exit').then(() => void running.delete(child));
  return {
    process: child,
    output: () => output,
    stop(signal = 'SIGKILL') {
      child.kill(signal);
      return exited;
    },
  };
}

/** Distinct loopback ports that nothing listens on. */
export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** A folder that is removed when the process exits. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'grpc-ribbon-'));
  folders.push(folder);
  return folder;
}
