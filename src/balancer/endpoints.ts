/** Reads a stock resolver's endpoints as servers. */
import { isIPv4, isIPv6 } from 'node:net';
import { splitFamilies } from '../resolver/ip-families';
import { subchannelAddressToString } from '../support/grpc-internals';
import type { Endpoint } from '../support/grpc-internals';
import type { Server } from '../support/server';

/** Sorts one name's addresses, and counts a dual-stack host once, which grpc-js's resolver does not. */
function tidyDnsAnswer(endpoints: readonly Endpoint[]): readonly Endpoint[] {
  const hosts: string[] = [];
  let port = 0;
  for (const { addresses } of endpoints) {
    const lone = addresses.length === 1 ? addresses[0] : undefined;
    // One name's addresses come one to an endpoint, all on the same port.
    if (!lone || 'path' in lone || lone.port !== (port ||= lone.port)) return endpoints;
    hosts.push(lone.host);
  }
  // DNS servers shuffle their answers, and IpHashRule goes by the order.
  if (!hosts.some(isIPv4) || !hosts.some(isIPv6))
    return hosts.sort().map((host) => ({ addresses: [{ host, port }] }));
  const { counted, alternates } = splitFamilies(hosts);
  return counted.map((ip) => ({ addresses: [ip, ...alternates].map((host) => ({ host, port })) }));
}

export function toServers(endpoints: readonly Endpoint[]): Server[] {
  const servers = new Map<string, Server>();
  for (const { addresses: sockets } of tidyDnsAnswer(endpoints)) {
    const [first] = sockets;
    if (!first) continue;
    const address = 'path' in first ? `unix:${first.path}` : subchannelAddressToString(first);
    servers.set(address, { address, sockets, weight: 1 });
  }
  return [...servers.values()];
}
