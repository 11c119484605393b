import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import type { AddressInfo, Socket } from 'node:net';

/** A loopback TCP proxy that can misbehave. With no upstream it accepts and stays mute. */
export class Proxy {
  accepted = 0;
  address = '';
  private readonly pairs = new Map<Socket, Socket | undefined>();
  private readonly server = createServer((socket) => this.accept(socket));

  constructor(public upstreamPort?: number) {}

  /** Client connections that are still open. */
  get open(): number {
    return this.pairs.size;
  }

  async start(): Promise<this> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.address = `127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  /** Swallows everything on the open connections from now on, as a NAT that forgot them would. */
  silence(): void {
    for (const [client, upstream] of this.pairs) {
      this.pairs.set(client, undefined);
      client.unpipe().resume();
      upstream?.unpipe().removeAllListeners('close').destroy();
    }
  }

  reset(): void {
    for (const client of this.pairs.keys()) client.resetAndDestroy();
  }

  stop(): void {
    for (const client of this.pairs.keys()) client.destroy();
    this.server.close();
  }

  private accept(client: Socket): void {
    this.accepted++;
    const upstream = this.upstreamPort ? connect(this.upstreamPort, '127.0.0.1') : undefined;
    this.pairs.set(client, upstream);
    client.setNoDelay().on('error', () => {});
    client.on('close', () => {
      this.pairs.delete(client);
      upstream?.destroy();
    });
    if (!upstream) return void client.resume();
    upstream.setNoDelay().on('error', () => {});
    upstream.on('close', () => client.destroySoon());
    client.pipe(upstream).pipe(client);
  }
}
