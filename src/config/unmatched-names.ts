import type { Method } from '../support/method';
import type { Config } from './parse';
import { closest, fold } from './spelling';
import { quote } from './wording';

/**
 * Warnings for names that look meant for one of these methods' services, but match none of them.
 * Other names pass, since one config may serve many clients.
 */
export function unmatchedNames(config: Config, methods: readonly Method[]): string[] {
  const services = new Map<string, Set<string>>();
  for (const { service, name } of methods) {
    services.set(service, (services.get(service) ?? new Set<string>()).add(name));
  }
  const warn = (path: string, service: string, method: string): string[] => {
    const problem = mismatch(services, service, method);
    return problem === undefined ? [] : [`${path}: ${problem}`];
  };
  return [
    ...config.entries.flatMap(({ name, path }) =>
      name.flatMap(({ service, method }, at) => warn(`${path}.name[${at}]`, service, method)),
    ),
    ...config.limits.flatMap(({ settings, path }) => {
      if (settings.type !== 'related') return [];
      const [service = '', method = ''] = settings.method.split('/').slice(-2);
      return warn(`${path}.method`, service, method);
    }),
  ];
}

function mismatch(
  services: ReadonlyMap<string, ReadonlySet<string>>,
  service: string,
  method: string,
): string | undefined {
  if (service === '') return undefined;
  const methods = services.get(service);
  if (methods === undefined) {
    const known = [...services.keys()];
    const likely =
      closest(service, known, 1) ?? known.find((name) => ownName(name) === ownName(service));
    return likely && `no service is called ${quote(service)}; did you mean ${likely}?`;
  }
  if (method === '' || methods.has(method)) return undefined;
  const likely = closest(method, methods, 2);
  return `${service} has no method ${quote(method)}${likely ? `; did you mean ${likely}?` : ''}`;
}

/** Without the package. */
function ownName(service: string): string {
  return fold(service.slice(service.lastIndexOf('.') + 1));
}
