import { isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';

/** The bytes of an IP address that nginx's `ip_hash` reads: three of IPv4, all sixteen of IPv6. */
export type AddressBytes = readonly number[];

const IPV4 = /^(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.\d{1,3}(?::\d+)?$/;
const BRACKETED = /^\[(.*)\](?::\d+)?$/;
const IPV4_MAPPED = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 255];

/** The first address of an `x-forwarded-for` list. Some proxies add a port. */
export function forwardedAddress(header: string | undefined): AddressBytes | undefined {
  if (header === undefined) return undefined;
  const comma = header.indexOf(',');
  return parse((comma < 0 ? header : header.slice(0, comma)).trim());
}

/** grpc-js ends a peer with its port, and puts no brackets round an IPv6 host. */
export function peerAddress(peer: string | undefined): AddressBytes | undefined {
  return peer === undefined ? undefined : parse(peer.slice(0, peer.lastIndexOf(':')));
}

/** This host's first outward address, IPv4 for choice. */
export function hostAddress(): AddressBytes {
  const loopback = [127, 0, 0];
  try {
    const all = Object.values(networkInterfaces()).flatMap((addresses) => addresses ?? []);
    const outward = all.filter((entry) => !entry.internal);
    const first = outward.find((entry) => entry.family === 'IPv4') ?? outward[0];
    return (first && parse(first.address)) ?? loopback;
  } catch {
    // Hardened services may not list the interfaces.
    return loopback;
  }
}

function parse(text: string): AddressBytes | undefined {
  const ipv4 = IPV4.exec(text);
  if (ipv4) return [Number(ipv4[1]), Number(ipv4[2]), Number(ipv4[3])];
  const host = BRACKETED.exec(text)?.[1] ?? text;
  if (!isIPv6(host)) return undefined;
  const [head = [], tail = []] = host.replace(/%.*/, '').split('::').map(bytesOfGroups);
  while (head.length + tail.length < 16) head.push(0);
  const bytes = head.concat(tail);
  return IPV4_MAPPED.every((byte, index) => bytes[index] === byte) ? bytes.slice(12, 15) : bytes;
}

function bytesOfGroups(groups: string): number[] {
  const bytes: number[] = [];
  for (const group of groups.split(':')) {
    if (group.includes('.')) {
      bytes.push(...group.split('.').map(Number));
    } else if (group !== '') {
      const value = Number.parseInt(group, 16);
      bytes.push(value >> 8, value & 255);
    }
  }
  return bytes;
}
