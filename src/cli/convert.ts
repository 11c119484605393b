import { readRibbonConfig } from '../config/spring';
import { parseArguments, UsageError } from './command';
import type { Command } from './command';

export const convert: Command = {
  help: `Usage: grpc-ribbon convert FILE... --client NAME [--profile PROFILE]

Turns the Ribbon settings in Spring's .yml and .properties files into a service config.
Later files win. The JSON goes to stdout, and notes go to stderr.

  --client NAME       The client whose NAME.ribbon.* keys go over ribbon.*
  --profile PROFILE   An active profile; may be repeated. Default: spring.profiles.active`,

  run(args, { out, err }) {
    const { positionals, values } = parseArguments(args, {
      client: { type: 'string' },
      profile: { type: 'string', multiple: true },
      // The output is JSON anyway; this makes errors JSON too.
      json: { type: 'boolean' },
    });
    if (positionals.length === 0) throw new UsageError('expected at least one FILE');
    if (!values.client) throw new UsageError('expected --client NAME');
    const config = readRibbonConfig(positionals, values.client, {
      profiles: values.profile,
      onNote: (note) => err(`note: ${note}`),
    });
    out(JSON.stringify(config, null, 2));
    return true;
  },
};
