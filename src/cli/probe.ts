import { setTimeout } from 'node:timers/promises';
import { connectivityState, credentials } from '@grpc/grpc-js';
import type { ChannelCredentials } from '@grpc/grpc-js';
import * as v from 'valibot';
import { createChannel } from '../channel/create-channel';
import type { RibbonChannel } from '../channel/ribbon-channel';
import { MAX_TEXT_LENGTH } from '../config/bounds';
import { fold } from '../config/spelling';
import { readTextFile } from '../config/text-file';
import { printable } from '../config/wording';
import type { RuleFactory } from '../rules/rule';
import { ConfigError } from '../support/config-error';
import type { InstanceSnapshot } from '../support/snapshot';
import { positiveDuration } from '../support/values';
import { onlyArgument, parseArguments, UsageError } from './command';
import type { Command } from './command';
import { readConfigFile } from './config-file';
import { table } from './table';

const POLL_MS = 10;

export const probe: Command = {
  help: `Usage: grpc-ribbon probe TARGET [--config CONFIG] [--tls] [--timeout DURATION] [--json]

Resolves a target such as ribbon:///stock or dns:stock:50051, connects to each instance as a
client would, and lists them. It calls nothing but the health service, if the config asks for it.
Exits 1 unless there are instances and all are ready.

  --config CONFIG      The service config, with the servers of a ribbon: target
  --timeout DURATION   How long to wait for all of it. Default 10s
  --tls                Use TLS, with the system's certificate authorities
  --ca FILE            Use TLS, with this certificate authority
  --cert FILE          With --key FILE, the client's certificate for mutual TLS
  --rule NAME          A rule that your program passes in options.rules; may be repeated
  --json               Print JSON`,

  async run(args, { out, err }) {
    const { positionals, values } = parseArguments(args, {
      config: { type: 'string' },
      timeout: { type: 'string', default: '10s' },
      tls: { type: 'boolean' },
      ca: { type: 'string' },
      cert: { type: 'string' },
      key: { type: 'string' },
      rule: { type: 'string', multiple: true },
      json: { type: 'boolean' },
    });
    const target = onlyArgument(positionals, 'TARGET');
    const timeout = v.safeParse(positiveDuration, Number(values.timeout) || values.timeout);
    if (!timeout.success) throw new UsageError('expected a --timeout such as 5s or 500ms');

    const warnings: string[] = [];
    const channel = open(target, values, warnings);
    const instances = await settled(channel, timeout.output);
    channel.close();

    if (instances.length === 0) warnings.push(`no instance of ${target} was found`);
    const ok = instances.length > 0 && instances.every(({ state }) => state === 'ready');
    for (const warning of warnings) err(`warning: ${printable(warning)}`);
    if (values.json) out(JSON.stringify({ ok, instances, warnings }, null, 2));
    else if (instances.length > 0) out(instanceTable(instances));
    return ok;
  },
};

interface Flags {
  config?: string;
  rule?: string[];
  tls?: boolean;
  ca?: string;
  cert?: string;
  key?: string;
}

function open(target: string, flags: Flags, warnings: string[]): RibbonChannel {
  const { config: path, rule: ruleNames = [] } = flags;
  const config = path === undefined ? {} : balancingPart(path, ruleNames);
  const security = credentialsOf(flags);
  try {
    return createChannel(target, security, config, {
      services: [],
      rules: Object.fromEntries(ruleNames.map((name) => [name, anyInstance])),
      onEvent: (event) => {
        if (event.type === 'warning') warnings.push(event.message);
      },
    });
  } catch (error) {
    // grpc-js throws a plain Error for a target that it cannot parse.
    throw error instanceof ConfigError ? error : new UsageError((error as Error).message);
  }
}

/** A probe makes no call, so it makes no difference what a rule would choose. */
const anyInstance: RuleFactory = () => ({ choose: (candidates) => candidates[0]! });

/** Leaves out `methodConfig`, whose shared limits would need the program's Redis client. */
function balancingPart(path: string, ruleNames: readonly string[]): object {
  const { written, config } = readConfigFile(path, ruleNames);
  if (config.stockPolicy) {
    throw new ConfigError(path, 'only the ribbon and round_robin policies list their instances');
  }
  const keys = Object.entries(written as object);
  return Object.fromEntries(keys.filter(([key]) => fold(key) !== 'methodconfig'));
}

function credentialsOf({ tls, ca, cert, key }: Flags): ChannelCredentials {
  if (!cert !== !key) throw new UsageError('expected --cert and --key together');
  if (!tls && !ca && !cert) return credentials.createInsecure();
  const [roots, privateKey, chain] = [ca, key, cert].map((path) =>
    path ? Buffer.from(readTextFile(path, MAX_TEXT_LENGTH)) : null,
  );
  try {
    return credentials.createSsl(roots, privateKey, chain);
  } catch (error) {
    throw new ConfigError([ca, cert, key].filter(Boolean).join(', '), (error as Error).message);
  }
}

/** The instances, once none is still connecting, or when the time is up. */
async function settled(channel: RibbonChannel, timeout: number): Promise<InstanceSnapshot[]> {
  const giveUpAt = performance.now() + timeout;
  for (;;) {
    await setTimeout(POLL_MS);
    const { instances } = channel.snapshot();
    const isDone =
      instances.length > 0
        ? instances.every(({ state }) => state !== 'connecting')
        : channel.getConnectivityState(false) === connectivityState.TRANSIENT_FAILURE;
    if (isDone || performance.now() >= giveUpAt) return instances;
  }
}

function instanceTable(instances: readonly InstanceSnapshot[]): string {
  return table([
    ['ADDRESS', 'STATE', 'WEIGHT', 'ZONE'],
    ...instances.map(({ address, state, weight, zone, error }) => [
      address,
      state,
      String(weight),
      zone ?? '-',
      error ?? '',
    ]),
  ]);
}
