import { ConfigError } from '../../support/config-error';
import type { ServiceConfig } from '../types/service-config';
import { closest } from '../spelling';
import { printable, quote } from '../wording';
import { balancerOf, checksHealth, ruleOf } from './balancer';
import { callPolicyOf } from './call-policy';
import { ClientSettings } from './client-settings';
import { loadSettings } from './files';
import { splitList } from './property';
import { mentionsEureka, serverSourceOf } from './servers';

export interface RibbonFileOptions {
  /** The active profiles. Default: `spring.profiles.active`, from the environment or the files. */
  profiles?: string | readonly string[];
  /** For placeholders, and for variables such as `RIBBON_READTIMEOUT`. Default: `process.env`. */
  env?: Readonly<Record<string, string | undefined>>;
  /** Told of each setting that did not carry over as it was. Default: `process.emitWarning`. */
  onNote?: (note: string) => void;
}

export function convertFiles(
  files: readonly string[],
  clientName: string,
  options: RibbonFileOptions,
): ServiceConfig {
  const { profiles = [], env = process.env, onNote = warn } = options;
  if (files.length === 0 || !clientName) {
    throw new ConfigError('', 'readRibbonConfig needs at least one file, and the name of a client');
  }
  const notes = new Set<string>();
  const note = (text: string): void => void notes.add(text);
  const settings = loadSettings(files, [profiles].flat().flatMap(splitList), env, note);
  const client = new ClientSettings(settings, clientName, note);
  noteNeighbours(client);
  if (/ribbon/i.test(env.SPRING_APPLICATION_JSON ?? '')) {
    note('SPRING_APPLICATION_JSON is not read; name a .yml file that holds it');
  }
  checkClient(client, files, notes);

  const ribbon = { rule: ruleOf(client), ...serverSourceOf(client), ...balancerOf(client) };
  const config: ServiceConfig = {
    loadBalancingConfig: [{ ribbon }, { round_robin: {} }],
    methodConfig: [{ name: [{}], ribbon: callPolicyOf(client) }],
    healthCheckConfig: checksHealth(client) ? { serviceName: '' } : undefined,
  };
  for (const text of notes) onNote(text);
  // Drops the keys that the files do not set.
  return JSON.parse(JSON.stringify(config)) as ServiceConfig;
}

function warn(note: string): void {
  process.emitWarning(note, 'GrpcRibbonWarning');
}

function checkClient(
  client: ClientSettings,
  files: readonly string[],
  notes: Iterable<string>,
): void {
  if (client.isListed) return;
  const name = quote(client.client);
  const likely = closest(client.client, client.clients);
  const others = [...client.clients].slice(0, 10).map(quote).join(', ');
  const fix = likely ? `; did you mean ${quote(likely)}?` : others && `; there are for ${others}`;
  if (client.isEmpty && (likely || !mentionsEureka(client.settings))) {
    // The notes often say where the settings are.
    const lines = [`no Ribbon settings for ${name}${fix}`, ...notes].slice(0, 10);
    throw new ConfigError(printable(files.join(', ')), lines.join('\n'));
  }
  if (fix) client.note(`there are no keys for ${name} alone${fix}`);
}

/** Settings beside Ribbon's that change what the Java client does. */
function noteNeighbours(client: ClientSettings): void {
  const feignClients = ['default', client.client.toLowerCase()];
  for (const property of client.settings.properties) {
    const name = property.name.toLowerCase();
    const feignClient =
      /^(?:spring\.cloud\.open)?feign\.client\.config\.(.+)\.[\w-]+timeout$/.exec(name)?.[1] ?? '';
    if (name === 'spring.config.import') {
      client.remark(property, 'not followed; name those files too');
    } else if (feignClients.includes(feignClient)) {
      client.remark(property, "left out, though in Java it replaces Ribbon's timeout");
    } else if (/^spring\.cloud\.loadbalancer\.(?!zone$|retry\.enabled$|ribbon\.)/.test(name)) {
      client.remark(
        property,
        "left out: Spring Cloud LoadBalancer's keys are carried over by hand",
      );
    } else if (name.startsWith('niws.') && name.endsWith('.filtercircuittripped')) {
      client.remark(property, 'left out: see instanceBreaker');
    }
  }
}
