import { closest } from '../config/spelling';
import { printable, quote } from '../config/wording';
import { ConfigError } from '../support/config-error';
import { check } from './check';
import { UsageError } from './command';
import type { Terminal } from './command';
import { convert } from './convert';
import { probe } from './probe';

const COMMANDS = new Map(Object.entries({ check, convert, probe }));

const HELP = `Usage: grpc-ribbon COMMAND [options]

  check CONFIG                     Validate a service config, and show each method's policy
  convert FILE... --client NAME    Turn Spring's Ribbon settings into a service config
  probe TARGET [--config CONFIG]   Resolve a target, connect, and list its instances

  -h, --help                       Show this, or a command's options
  --version                        Show the version

Exits 0 on success, 1 on a finding and 2 on wrong usage.`;

/** Returns the exit code. */
export async function run(argv: readonly string[], raw: Terminal): Promise<number> {
  const terminal: Terminal = {
    out: (text) => raw.out(text.split('\n').map(printable).join('\n')),
    err: (text) => raw.err(text.split('\n').map(printable).join('\n')),
  };
  const [name = '', ...args] = argv;
  const command = COMMANDS.get(name);
  try {
    if (argv.includes('--help') || argv.includes('-h') || name === 'help') {
      terminal.out((command ?? COMMANDS.get(args[0] ?? ''))?.help ?? HELP);
      return 0;
    }
    if (name === '--version') {
      terminal.out((require('grpc-ribbon/package.json') as { version: string }).version);
      return 0;
    }
    if (!command) throw new UsageError(unknownCommand(name));
    return (await command.run(args, terminal)) ? 0 : 1;
  } catch (error) {
    if (error instanceof UsageError) {
      terminal.err(`grpc-ribbon: ${error.message}\n\n${command?.help ?? HELP}`);
      return 2;
    }
    if (!(error instanceof ConfigError)) throw error;
    terminal.err(error.message);
    if (args.includes('--json')) {
      terminal.out(JSON.stringify({ ok: false, error: error.message }, null, 2));
    }
    return 1;
  }
}

function unknownCommand(name: string): string {
  if (name === '') return 'expected a command';
  const likely = closest(name, COMMANDS.keys());
  return `unknown command ${quote(name)}${likely ? `; did you mean ${likely}?` : ''}`;
}
