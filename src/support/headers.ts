import { constants } from 'node:http2';
import type { Metadata } from '@grpc/grpc-js';

const FORBIDDEN = new Set<string>([
  constants.HTTP2_HEADER_CONNECTION,
  constants.HTTP2_HEADER_HTTP2_SETTINGS,
  constants.HTTP2_HEADER_KEEP_ALIVE,
  constants.HTTP2_HEADER_PROXY_CONNECTION,
  constants.HTTP2_HEADER_TRANSFER_ENCODING,
  constants.HTTP2_HEADER_UPGRADE,
]);

// Node allows these once. Those that grpc-js overwrites (content-type, te, user-agent) are left out.
const SINGLE_VALUED = new Set(
  `access-control-allow-credentials access-control-max-age access-control-request-method age
  authorization content-encoding content-language content-length content-location content-md5
  content-range date dnt etag expires from host if-match if-modified-since if-none-match if-range
  if-unmodified-since last-modified location max-forwards proxy-authorization range referer
  retry-after tk upgrade-insecure-requests x-content-type-options`.split(/\s+/),
);

/**
 * Why Node's HTTP/2 would reject this metadata, if it would. grpc-js takes such a rejection for a
 * broken connection: it drops it, with every call on it, and tries the next one without end.
 */
export function metadataFault(metadata: Metadata): string | undefined {
  const entries = metadata.toJSON();
  for (const key in entries) {
    if (FORBIDDEN.has(key)) return `Metadata key "${key}" is not allowed in HTTP/2`;
    if (key.includes(':', 1) && !key.startsWith(':')) {
      return `Metadata key "${key}" is not a valid HTTP/2 header name`;
    }
    if (entries[key]!.length > 1 && SINGLE_VALUED.has(key)) {
      return `Metadata key "${key}" may have only one value`;
    }
  }
  return undefined;
}

// nghttp2 closes the connection over a field past 64 KiB, and base64 adds a third.
const LONGEST_SAFE_VALUE = 48 * 1024;

/** A key whose value some servers answer by closing the connection. Others accept far more. */
export function oversizedKey(metadata: Metadata): string | undefined {
  return Object.entries(metadata.toJSON()).find(([, values]) =>
    values.some((value) => value.length > LONGEST_SAFE_VALUE),
  )?.[0];
}

const TIMEOUT_UNITS = [
  ['m', 1],
  ['S', 1000],
  ['M', 60_000],
  ['H', 3_600_000],
] as const;

/** Tells the server how long it has. The header holds at most eight digits. */
export function setTimeoutHeader(metadata: Metadata, milliseconds: number): void {
  for (const [unit, size] of TIMEOUT_UNITS) {
    const amount = Math.max(1, Math.ceil(milliseconds / size));
    if (amount < 1e8) return metadata.set('grpc-timeout', amount + unit);
  }
}
