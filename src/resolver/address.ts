import { SocketAddress as NetAddress, isIPv4, isIPv6 } from 'node:net';
import type { SocketAddress } from '../support/server';
import { SourceError, quote } from './source';

const MAX_ADDRESS_LENGTH = 1024;
const MAX_NAME_LENGTH = 254;
const HOST_AND_PORT = /^(?:\[([^\]]*)\]|([^:[\]]*))(?::([^:]*))?$/;
const HOST_NAME = /^[\w-]{1,63}(?:\.[\w-]{1,63})*\.?$/;
// The system would read "10.1" as 10.0.0.1, which is never what was meant.
const ENDS_IN_NUMBER = /(?:^|\.)\d+\.?$/;

/** Reads `host:port`, `[v6]:port` or `unix:path`. Equal addresses give equal results. */
export function parseAddress(input: string): SocketAddress {
  const text = input.trim();
  if (text.length > MAX_ADDRESS_LENGTH) throw refusal(text, 'it is too long');
  if (/\p{C}/u.test(text)) throw refusal(text, 'it has an invisible character');
  if (/^unix:/i.test(text)) return parseUnix(text);
  if (text.includes('@')) throw new SourceError('an address cannot hold a user name or password');
  if (text.includes('/')) throw refusal(text, 'write host:port, with no scheme or path');

  const match = HOST_AND_PORT.exec(text);
  if (!match) throw refusal(text, 'write host:port, with an IPv6 host in brackets: [::1]:50051');
  const [, bracketed, plain = '', port] = match;
  if (bracketed === undefined ? !isIPv4(plain) && !isHostName(plain) : !isIPv6(bracketed)) {
    throw refusal(text, 'its host is neither a name nor an IP address');
  }
  if (!port) throw refusal(text, 'it has no port; write host:port');
  if (!/^\d{1,5}$/.test(port) || Number(port) < 1 || Number(port) > 65_535) {
    throw refusal(text, 'its port must be a number from 1 to 65535');
  }
  const host = bracketed === undefined ? plain.toLowerCase() : shortestIPv6(bracketed);
  return { host, port: Number(port) };
}

export function formatAddress(socket: SocketAddress): string {
  return 'path' in socket ? `unix:${socket.path}` : joinHostPort(socket.host, socket.port);
}

export function joinHostPort(host: string, port: number | string): string {
  return host.includes(':') && !host.startsWith('[') ? `[${host}]:${port}` : `${host}:${port}`;
}

/** The entries of a comma-separated list. */
export function splitAddresses(list: string): string[] {
  return list.split(',').filter((entry) => entry.trim() !== '');
}

export function isHostName(text: string): boolean {
  return text.length <= MAX_NAME_LENGTH && HOST_NAME.test(text) && !ENDS_IN_NUMBER.test(text);
}

function parseUnix(text: string): SocketAddress {
  const path = text.slice('unix:'.length).replace(/^\/\/(?=\/)/, '');
  if (path === '' || path.startsWith('//')) throw refusal(text, 'write unix:/path/to/socket');
  return { path };
}

function shortestIPv6(host: string): string {
  const [address = '', scope] = host.split('%');
  const shortest = new NetAddress({ address, family: 'ipv6' }).address;
  return scope === undefined ? shortest : `${shortest}%${scope}`;
}

function refusal(text: string, why: string): SourceError {
  return new SourceError(`${quote(text)} is not an address: ${why}`);
}
