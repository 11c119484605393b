/** The attributes that spans and metrics share, under OpenTelemetry's RPC conventions. */
import { status } from '@grpc/grpc-js';
import type { Attributes } from '@opentelemetry/api';
import type { Method } from '../support/method';

/** The name of our tracer and meter. */
export const SCOPE = 'grpc-ribbon';
/** A test keeps it equal to the package's, which a bundled program could not read. */
export const VERSION = '0.1.0';

const UNIX_SOCKET = /^unix:(?:\/\/)?(.+)$/;
const HOST_AND_PORT = /^(?:\[([^\]]+)\]|([^:/]+))(?::(\d+))?$/;
const DNS_PREFIX = /^dns:(?:\/\/[^/]*\/|\/)?/;

/** `shop.Stock/Get` */
export function fullName(method: Method): string {
  return `${method.service}/${method.name}`;
}

/** A server can send any number. The rest count as UNKNOWN, which bounds the series. */
export function statusName(code: status): string {
  return status[code] ?? 'UNKNOWN';
}

export function methodAttributes(target: string, method: Method): Attributes {
  const endpoint = splitAddress(target.replace(DNS_PREFIX, ''));
  return {
    'rpc.system.name': 'grpc',
    'rpc.method': fullName(method),
    // A target that names no single host, such as `ribbon:///stock`, stands whole.
    'server.address': endpoint?.host ?? target,
    ...(endpoint?.port !== undefined && { 'server.port': endpoint.port }),
  };
}

export function splitAddress(address: string): { host: string; port?: number } | undefined {
  const [, path] = UNIX_SOCKET.exec(address) ?? [];
  const [, ipv6, name, port] = HOST_AND_PORT.exec(address) ?? [];
  const host = path ?? ipv6 ?? name;
  if (host === undefined) return undefined;
  return port === undefined ? { host } : { host, port: Number(port) };
}
