import { parseConfig } from '../config';
import type { Config } from '../config';
import { MAX_TEXT_LENGTH } from '../config/bounds';
import { JsonSyntaxError, locate, parseJson } from '../config/json-text';
import { readTextFile } from '../config/text-file';
import { ConfigError } from '../support/config-error';
import { isLoadBalancerNameRegistered } from '../support/grpc-internals';

interface ConfigFile {
  /** As the file has it. */
  readonly written: unknown;
  readonly config: Config;
}

/** Errors start with `FILE:LINE:COLUMN`, which editors and terminals can follow. */
export function readConfigFile(path: string, customRules: readonly string[]): ConfigFile {
  if (/\.(ya?ml|properties)$/i.test(path)) {
    throw new ConfigError(path, 'expected JSON; "grpc-ribbon convert" reads Spring\'s files');
  }
  const text = readTextFile(path, MAX_TEXT_LENGTH);
  try {
    const config = parseConfig(text, {
      customRules,
      // Only the program that uses the config knows.
      hasRedis: true,
      isPolicyRegistered: isLoadBalancerNameRegistered,
    });
    return { written: parseJson(text), config };
  } catch (error) {
    if (error instanceof JsonSyntaxError) {
      throw new ConfigError(`${path}:${error.position}`, `not valid JSON: ${error.problem}`);
    }
    if (!(error instanceof ConfigError)) throw error;
    const where = error.path === '' ? path : `${path}:${locate(text, error.path)}`;
    throw new ConfigError(where, error.message);
  }
}
