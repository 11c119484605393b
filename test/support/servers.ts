import { promisify } from 'node:util';
import * as grpc from '@grpc/grpc-js';
import { afterTest } from './cleanup';
import { Echo } from './echo';

/** One attempt, as a server received it. */
export interface Arrival {
  server: TestServer;
  method: string;
  /** The request's id. Undefined for a request stream. */
  id: string | undefined;
  call: any;
  /** Answers as a healthy server would. */
  echo(): void;
  fail(code: grpc.status, details?: string, trailers?: grpc.Metadata): void;
}

export type Behaviour = (arrival: Arrival) => void;

export const echo: Behaviour = (arrival) => arrival.echo();
export const hang: Behaviour = () => {};
export const unavailable: Behaviour = (arrival) =>
  arrival.fail(grpc.status.UNAVAILABLE, `${arrival.server.name} is sick`);

/** A real gRPC server for the Echo service, on loopback, whose behaviour a test can swap. */
export class TestServer {
  behaviour: Behaviour = echo;
  readonly arrivals: Arrival[] = [];
  port = 0;
  server!: grpc.Server;

  constructor(
    readonly name: string,
    private readonly options: ServerOptions = {},
    private readonly log: Arrival[] = [],
  ) {}

  get address(): string {
    return `127.0.0.1:${this.port}`;
  }

  /** Starts it, on the port that it had before if it has run already. */
  async start(): Promise<this> {
    const server = (this.server = new grpc.Server(this.options.serverOptions));
    const handlers = Object.entries<any>(Echo.service).map(([method, shape]) => [
      method,
      (call: any, callback: any) => this.receive(method, shape, call, callback),
    ]);
    server.addService(Echo.service, Object.fromEntries(handlers));
    this.options.setUp?.(this);
    const credentials = this.options.credentials ?? grpc.ServerCredentials.createInsecure();
    this.port = await promisify(server.bindAsync.bind(server))(this.address, credentials);
    afterTest(() => server.forceShutdown());
    return this;
  }

  kill(): void {
    this.server.forceShutdown();
  }

  private receive(method: string, shape: any, call: any, callback: any): void {
    const arrival: Arrival = {
      server: this,
      method,
      id: call.request?.id,
      call,
      echo: () => answer(this.name, shape, call, callback),
      fail: (code, details = 'failed', metadata) =>
        callback
          ? callback({ code, details, metadata })
          : call.emit('error', { code, details, metadata }),
    };
    this.arrivals.push(arrival);
    this.log.push(arrival);
    this.behaviour(arrival);
  }
}

function answer(server: string, shape: any, call: any, callback: any): void {
  const reply = ({ id, payload }: any) => ({ id, payload, server });
  if (shape.requestStream && shape.responseStream) {
    call.on('data', (request: any) => call.write(reply(request))).on('end', () => call.end());
  } else if (shape.requestStream) {
    const ids: string[] = [];
    call.on('data', (request: any) => ids.push(request.id));
    call.on('end', () => callback(null, reply({ id: ids.join() })));
  } else if (shape.responseStream) {
    for (let sent = 0; sent < (call.request.replies || 1); sent++) call.write(reply(call.request));
    call.end();
  } else {
    callback(null, reply(call.request));
  }
}

export interface ServerOptions {
  credentials?: grpc.ServerCredentials;
  serverOptions?: grpc.ServerOptions;
  /** Adds further services before the server binds. */
  setUp?: (server: TestServer) => void;
}

/** Starts servers named A, B, C and so on. They stop when the test ends. */
export async function startServers(count: number, options?: ServerOptions) {
  const arrivals: Arrival[] = [];
  const servers = await Promise.all(
    Array.from({ length: count }, (_, index) =>
      new TestServer(String.fromCharCode(65 + index), options, arrivals).start(),
    ),
  );
  return {
    servers,
    addresses: servers.map((server) => server.address),
    /** Every attempt, in the order of arrival. */
    arrivals,
    /** The names of the servers that a request reached, in order: `AABB`. */
    route: (id?: string) =>
      arrivals
        .filter((arrival) => id === undefined || arrival.id === id)
        .map((arrival) => arrival.server.name)
        .join(''),
    behave(behaviour: Behaviour) {
      for (const server of servers) server.behaviour = behaviour;
    },
  };
}
