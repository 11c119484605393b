import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterTest } from '../support/cleanup';

export interface Exchange {
  url: URL;
  query: Record<string, string>;
  headers: IncomingHttpHeaders;
  response: ServerResponse;
  reply(body: unknown, headers?: Record<string, string | number>): void;
  refuse(status: number, body?: string): void;
}

/** A loopback HTTP server that a test scripts. With no handler it leaves requests open. */
export async function startRegistry(handle: (exchange: Exchange) => void = () => {}) {
  const registry = { url: '', handle, requests: [] as Exchange[], sockets: 0 };
  const server = createServer((request, response) => {
    const url = new URL(request.url!, registry.url);
    const exchange: Exchange = {
      url,
      query: Object.fromEntries(url.searchParams),
      headers: request.headers,
      response,
      reply: (body, headers) => void response.writeHead(200, headers).end(JSON.stringify(body)),
      refuse: (status, body) => void response.writeHead(status).end(body),
    };
    registry.requests.push(exchange);
    registry.handle(exchange);
  });
  server.on('connection', (socket) => {
    registry.sockets++;
    socket.on('close', () => registry.sockets--);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  registry.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  afterTest(() => server.close().closeAllConnections());
  return registry;
}

export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'grpc-ribbon-'));
  afterTest(() => rmSync(folder, { recursive: true }));
  return folder;
}
