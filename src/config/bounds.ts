/** How large a config may be. All are far above real use. */
import { ConfigError } from '../support/config-error';

export const MAX_TEXT_LENGTH = 8 * 2 ** 20;
export const MAX_VALUES = 500_000;
export const MAX_POLICIES = 100;
const MAX_DEPTH = 32;

export function checkDepth(depth: number, where: string): void {
  if (depth > MAX_DEPTH) {
    throw new ConfigError(where, `nested more than ${MAX_DEPTH} levels deep, or refers to itself`);
  }
}
