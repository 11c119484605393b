import { closeSync, openSync, readSync } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { ConfigError } from '../support/config-error';
import { printable } from './wording';

/** Reads a UTF-8 file or pipe. Bytes in another encoding, as comments often hold, become U+FFFD. */
export function readTextFile(path: string, maxBytes: number): string {
  const where = printable(path);
  let bytes: Buffer;
  try {
    bytes = readAtMost(path, maxBytes + 1);
  } catch (error) {
    const { errno = 0, message } = error as NodeJS.ErrnoException;
    throw new ConfigError(where, `cannot read: ${getSystemErrorMap().get(errno)?.[1] ?? message}`);
  }
  if (bytes.length > maxBytes) {
    throw new ConfigError(where, `the file is larger than ${maxBytes / 2 ** 20} MiB`);
  }
  if (bytes.includes(0)) throw new ConfigError(where, 'UTF-16 or binary; save it as UTF-8 text');
  return new TextDecoder().decode(bytes);
}

function readAtMost(path: string, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  const file = openSync(path, 'r');
  try {
    let filled = 0;
    for (let read = -1; read !== 0 && filled < length; filled += read) {
      read = readSync(file, buffer, filled, length - filled, null);
    }
    return buffer.subarray(0, filled);
  } finally {
    closeSync(file);
  }
}
