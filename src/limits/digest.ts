import { createHash } from 'node:crypto';

/** Stands in for text that is too long to keep, or must not be shown: 32 hexadecimal digits. */
export function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}
