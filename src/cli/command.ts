import { parseArgs } from 'node:util';
import type { ParseArgsConfig } from 'node:util';

/** Each call writes one or more whole lines. */
export interface Terminal {
  readonly out: (text: string) => void;
  readonly err: (text: string) => void;
}

export interface Command {
  /** Its first line is the usage. */
  readonly help: string;
  /** True when there is no finding. */
  run(args: string[], terminal: Terminal): boolean | Promise<boolean>;
}

export class UsageError extends Error {}

export function parseArguments<Options extends NonNullable<ParseArgsConfig['options']>>(
  args: string[],
  options: Options,
): ReturnType<typeof parseArgs<{ options: Options; allowPositionals: true }>> {
  try {
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    throw new UsageError((error as Error).message.split(/\. To specify|\n/)[0]);
  }
}

export function onlyArgument(positionals: readonly string[], name: string): string {
  const [first] = positionals;
  if (!first || positionals.length > 1) throw new UsageError(`expected one ${name}`);
  return first;
}
