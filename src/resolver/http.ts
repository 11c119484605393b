/** GET requests to a registry: bounded in time and size, and never redirected. */
import http from 'node:http';
import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import { unescape } from 'node:querystring';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import * as v from 'valibot';
import type { Clock } from '../support/clock';
import { checkSize, parseReply } from './json';
import { SourceError, quote, reasonOf } from './source';

export const registryUrl = v.pipe(
  v.string('expected a URL'),
  v.check(
    isRegistryUrl,
    'expected an http:// or https:// URL with no query, and any password percent-encoded',
  ),
);

function isRegistryUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, pathname, search, hash } = new URL(text);
  // A password with a bare "/", "?" or "#" spills into the host and the parts after it.
  return /^https?:$/.test(protocol) && !pathname.includes('@') && search + hash === '';
}

/** `base` with more path segments, each of which stays one segment whatever it holds. */
export function urlUnder(base: string, ...segments: string[]): URL {
  const unusable = segments.find((segment) => /^\.{0,2}$/.test(segment));
  if (unusable !== undefined) throw new SourceError(`${quote(unusable)} is not a usable name`);
  const url = new URL(base);
  const parent = url.pathname.split('/').filter((segment) => segment !== '');
  url.pathname = [...parent, ...segments.map(encodeURIComponent)].join('/');
  return url;
}

export interface Request {
  readonly url: URL;
  readonly headers?: Readonly<Record<string, string>>;
  readonly ca?: Buffer;
  /** Bounds the whole exchange, body included. */
  readonly timeoutMs: number;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  /** What a status means for this registry, and what to do about it. */
  readonly advice?: Readonly<Record<number, string>>;
}

export class StatusError extends SourceError {
  constructor(
    readonly status: number,
    { url, advice }: Request,
  ) {
    const isRedirect = status >= 300 && status < 400;
    const meaning = isRedirect ? 'redirects are not followed' : advice?.[status];
    super(`${url.origin} answered HTTP ${status}${meaning ? `: ${meaning}` : ''}`);
  }
}

export async function getJson(
  request: Request,
): Promise<{ json: unknown; headers: IncomingMessage['headers'] }> {
  let headers: IncomingMessage['headers'] = {};
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of getChunks(request, (response) => (headers = response.headers))) {
    checkSize((size += chunk.length), 'the reply');
    chunks.push(chunk);
  }
  return { json: parseReply(Buffer.concat(chunks)), headers };
}

/** Yields the lines that arrive together as one batch. */
export async function* getJsonLines(request: Request): AsyncGenerator<unknown[]> {
  let pieces: Buffer[] = [];
  let size = 0;
  for await (const chunk of getChunks(request)) {
    const batch: unknown[] = [];
    for (let start = 0; start < chunk.length;) {
      const newline = chunk.indexOf('\n', start);
      const piece = chunk.subarray(start, newline < 0 ? undefined : newline);
      checkSize((size += piece.length), 'an event');
      pieces.push(piece);
      if (newline < 0) break;
      // One byte is the rest of a blank line that ends in CRLF.
      if (size > 1) batch.push(parseReply(Buffer.concat(pieces)));
      [pieces, size, start] = [[], 0, newline + 1];
    }
    if (batch.length > 0) yield batch;
  }
  if (size > 1) yield [parseReply(Buffer.concat(pieces))];
}

async function* getChunks(
  request: Request,
  onResponse?: (response: IncomingMessage) => void,
): AsyncGenerator<Buffer> {
  const { url, timeoutMs, clock, signal } = request;
  signal.throwIfAborted();
  const outgoing = send(request);
  const stop = () => void outgoing.destroy();
  let isLate = false;
  const timer = clock.after(timeoutMs, () => {
    isLate = true;
    stop();
  });
  timer.unref();
  signal.addEventListener('abort', stop);
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      outgoing.on('response', resolve).on('error', reject);
      outgoing.on('close', () => reject(new Error('the connection closed')));
    });
    if (response.statusCode !== 200) throw new StatusError(response.statusCode ?? 0, request);
    onResponse?.(response);
    // Netflix's Eureka compresses even when it is not asked to.
    const isGzip = response.headers['content-encoding']?.toLowerCase() === 'gzip';
    yield* isGzip ? pipeline(response, createGunzip({ chunkSize: 2 ** 18 }), () => {}) : response;
  } catch (error) {
    if (error instanceof SourceError) throw error;
    const cause = isLate ? `no whole answer within ${timeoutMs / 1000} s` : reasonOf(error);
    throw new SourceError(`the request to ${url.origin} failed: ${cause}`);
  } finally {
    timer.cancel();
    signal.removeEventListener('abort', stop);
    stop();
  }
}

function send({ url, headers, ca }: Request): http.ClientRequest {
  const { origin, pathname, search, username, password } = url;
  return (url.protocol === 'https:' ? https : http)
    .get(origin + pathname + search, {
      headers: { accept: 'application/json', ...headers },
      auth: username || password ? unescape(`${username}:${password}`) : undefined,
      ca,
      // Said outright, so that NODE_TLS_REJECT_UNAUTHORIZED cannot expose a token.
      rejectUnauthorized: true,
      // A pooled socket would outlive the channel.
      agent: false,
    })
    .on('socket', (socket) => socket.unref());
}
