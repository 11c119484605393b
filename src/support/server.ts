/** Where to open a socket. */
export type SocketAddress =
  { readonly host: string; readonly port: number } | { readonly path: string };

/** One entry of a server list, checked and complete. */
export interface Server {
  /** `host:port`, `[v6]:port` or `unix:path`. It identifies the instance, and is unique in a list. */
  readonly address: string;
  /** Ways to reach this one server, tried in order. Never empty. */
  readonly sockets: readonly SocketAddress[];
  /** 0 drains it. */
  readonly weight: number;
  readonly zone?: string;
  /** From DNS SRV. A server gets calls only while none with a lower number is ready. Default 0. */
  readonly priority?: number;
}
