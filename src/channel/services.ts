/** Reads methods out of the service definitions that Node's gRPC generators produce. */
import { ConfigError } from '../support/config-error';
import type { Method } from '../support/method';

type Decode = (bytes: Buffer) => unknown;

/** One method, with the fields that any of the generators may give it. */
interface MethodDescription {
  path?: string;
  name?: string;
  requestStream?: boolean;
  responseStream?: boolean;
  options?: { idempotency_level?: unknown; idempotencyLevel?: unknown };
  requestDeserialize?: Decode;
  /** ts-proto's generic definitions. */
  requestType?: { decode?: Decode };
  /** protobuf-ts, from here on. */
  clientStreaming?: boolean;
  serverStreaming?: boolean;
  idempotency?: unknown;
  I?: { fromBinary: Decode };
}

interface ServiceDescription {
  /** A client class holds its definition. */
  service?: object;
  fullName?: unknown;
  typeName?: unknown;
  methods?: object;
}

const IDEMPOTENT_LEVELS = new Set<unknown>(['NO_SIDE_EFFECTS', 'IDEMPOTENT', 1, 2]);

export function describeMethod(path: string, description: MethodDescription): Method {
  const { options, requestType, I: input } = description;
  const slash = path.lastIndexOf('/');
  return {
    path,
    service: path.slice(0, Math.max(0, slash)).replace(/^\//, ''),
    name: path.slice(slash + 1),
    requestStream: Boolean(description.requestStream ?? description.clientStreaming),
    responseStream: Boolean(description.responseStream ?? description.serverStreaming),
    idempotent: IDEMPOTENT_LEVELS.has(
      options?.idempotency_level ?? options?.idempotencyLevel ?? description.idempotency,
    ),
    decodeRequest:
      description.requestDeserialize ??
      requestType?.decode?.bind(requestType) ??
      input?.fromBinary.bind(input),
  };
}

/** Empty for anything that is not a service definition. */
export function methodsOf(definition: unknown): Method[] {
  const given = Object(definition) as ServiceDescription;
  const service = (
    typeof definition === 'function' ? Object(given.service) : given
  ) as ServiceDescription;
  const name = service.fullName ?? service.typeName;
  const named = typeof name === 'string';
  return Object.values(Object(named ? service.methods : service) as object).flatMap((value) => {
    const method = Object(value) as MethodDescription;
    const path = named ? `/${name}/${method.name}` : method.path;
    return typeof path === 'string' ? [describeMethod(path, method)] : [];
  });
}

export function methodsOfServices(services: unknown): Method[] {
  if (!Array.isArray(services)) {
    const problem = 'expected a list of service definitions, such as [Stock.service]';
    throw new ConfigError('options.services', problem);
  }
  return services.flatMap((service, index) => {
    const methods = methodsOf(service);
    if (methods.length > 0) return methods;
    const problem = 'has no methods; expected a service definition, such as Stock.service';
    throw new ConfigError(`options.services[${index}]`, problem);
  });
}
