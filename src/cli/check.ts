import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type * as ProtoLoader from '@grpc/proto-loader';
import { describeMethod, methodsOf } from '../channel/services';
import { unmatchedNames } from '../config';
import type { Config } from '../config';
import { ConfigError } from '../support/config-error';
import type { Method } from '../support/method';
import { onlyArgument, parseArguments } from './command';
import type { Command } from './command';
import { readConfigFile } from './config-file';
import { reportMethod } from './method-report';
import { balancerText, methodText } from './report-text';

export const check: Command = {
  help: `Usage: grpc-ribbon check CONFIG [--proto FILE] [--rule NAME] [--json]

Validates a service config. Shows each method's effective policy, where each value comes from,
and the most attempts and time that a call can take.

  --proto FILE    Show the methods of this .proto, and fail on names that miss them; may be repeated
  --include DIR   Where the protos' imports are; may be repeated
  --rule NAME     A rule that your program passes in options.rules; may be repeated
  --json          Print JSON, with times in milliseconds and null for none`,

  run(args, { out, err }) {
    const { positionals, values } = parseArguments(args, {
      proto: { type: 'string', multiple: true },
      include: { type: 'string', multiple: true },
      rule: { type: 'string', multiple: true },
      json: { type: 'boolean' },
    });
    const path = onlyArgument(positionals, 'CONFIG');
    const { config } = readConfigFile(path, values.rule ?? []);
    const known = values.proto && loadMethods(values.proto, values.include ?? []);
    const methods = (known ?? namedMethods(config)).map((method) =>
      reportMethod(config, method, method.path.slice(1).replace('*/*', '*')),
    );
    const unmatched = unmatchedNames(config, known ?? []);
    const warnings = [...config.warnings, ...unmatched];
    const balancer = balancerSummary(config);
    const ok = unmatched.length === 0;

    for (const warning of warnings) err(`warning: ${path}: ${warning}`);
    if (values.json) out(JSON.stringify({ ok, balancer, methods, warnings }, undefinedAsNull, 2));
    else out([balancerText(balancer), ...methods.map(methodText)].join('\n\n'));
    return ok;
  },
};

function undefinedAsNull(_: string, value: unknown): unknown {
  return value ?? null;
}

/** With no proto, each name stands for a unary method that only that name singles out. */
function namedMethods(config: Config): Method[] {
  const scopes = new Set(['*', ...config.entryByScope.keys()]);
  return Array.from(scopes, (scope) => describeMethod(scope === '*' ? '/*/*' : `/${scope}`, {}));
}

function loadMethods(files: string[], includeDirs: string[]): Method[] {
  const { loadSync } = require('@grpc/proto-loader') as typeof ProtoLoader;
  // The loader would add a warning of its own about a missing file.
  const missing = files.find((file) =>
    ['.', ...includeDirs].every((dir) => !existsSync(resolve(dir, file))),
  );
  if (missing) throw new ConfigError(missing, 'cannot read: no such file or directory');
  try {
    const options = { includeDirs: ['.', ...includeDirs, ...files.map((file) => dirname(file))] };
    const methods = Object.values(loadSync(files, options)).flatMap(methodsOf);
    if (methods.length === 0) throw new Error('it declares no method');
    return methods;
  } catch (error) {
    throw new ConfigError(files.join(', '), (error as Error).message);
  }
}

function balancerSummary(config: Config): object {
  const { stockPolicy, healthCheckService, retryThrottling } = config;
  const { rule, listOfServers, discovery, ...settings } = config.balancer;
  const balancing = stockPolicy
    ? { policy: Object.keys(stockPolicy)[0] }
    : {
        rule,
        // A registry's other options may hold a token or a password.
        servers: listOfServers?.map(({ address }) => address) ?? discovery?.type ?? 'the target',
        ...settings,
        healthCheck: healthCheckService !== undefined && (healthCheckService || 'the whole server'),
      };
  return { ...balancing, ...(retryThrottling && { retryThrottling }) };
}
