import type { ClientHttp2Session } from 'node:http2';

/** One socket of a connection: a subchannel opens a new one each time that it connects. */
export class Dial {
  /** It takes no new calls: it was lost, told to go away, or given up. */
  over = false;
  /** Grows whenever anything arrives on it. */
  heard = 0;
  private calls = 0;
  private session: ClientHttp2Session | undefined = undefined;
  private readonly controller = new AbortController();

  /** Aborting it closes the socket, at any stage of TCP, TLS or HTTP/2. */
  get signal(): AbortSignal {
    return this.controller.signal;
  }

  callStarted(): void {
    if (this.calls++ === 0) this.session?.ref();
  }

  callEnded(): void {
    if (--this.calls > 0) return;
    this.session?.unref();
    if (this.over) this.closeSocket();
  }

  /** A health watch never ends, so from now on only real calls may keep the process alive. */
  discountWatch(session: ClientHttp2Session | undefined): void {
    this.session = session;
    if (this.calls === 0) session?.unref();
  }

  /** Closes the socket once its calls have ended. A peer that is frozen or mute never would. */
  end(): void {
    if (this.over) return;
    this.over = true;
    if (this.calls === 0) this.closeSocket();
  }

  private closeSocket(): void {
    // Lets the last frames and grpc-js's own GOAWAY out first.
    setImmediate(() => setImmediate(() => this.controller.abort()));
  }
}

const CLOSED_IN_HANDSHAKE = /^Failed to connect|^Connection closed before|ECONNRESET|EPIPE/;

/** Words grpc-js's error for the operator. Nothing is decided by it. */
export function describeDialError(error: string): string {
  const text = error.replace(/^Error: /, '').replace(/ \(\d{4}-[^)]*Z\)$/, '');
  if (!CLOSED_IN_HANDSHAKE.test(text)) return text;
  return "the server closed the connection before HTTP/2 began: it may expect TLS, or refuse this client's certificate";
}
