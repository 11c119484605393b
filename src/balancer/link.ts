import type { Timer } from '../support/clock';
import { PickResultType } from '../support/grpc-internals';
import type { PickResult } from '../support/grpc-internals';
import type { SocketAddress } from '../support/server';
import { SLOWEST_UNARY_PACE } from './baseline';
import { Connection } from './connection';
import type { ConnectionContext, ConnectionListener } from './connection';
import type { Dial } from './dial';
import type { FleetInstance } from './instance';
import { Lease } from './lease';
import { TappedSubchannel } from './tapped-subchannel';
import type { SubchannelOwner } from './tapped-subchannel';

export interface LinkContext extends ConnectionContext {
  /** A dial failed or a connection was lost. */
  disconnected(): void;
  connectTimedOut(address: string): void;
}

const UNANSWERED_LIMIT = 3;
// Cancelled calls may have had no time to be answered, so they must also span this long.
const CANCELLED_SILENCE_MS = 2000;
const REPLACEMENT_GAP_MS = 1000;
const UNHEALTHY_REDIAL_MS = 30_000;

/** Joins an instance to the network: its connection, and a second while it is being replaced. */
export class Link implements ConnectionListener, SubchannelOwner {
  /** What the picker returns for this instance. */
  pickResult!: PickResult;
  private connection!: Connection;
  private replacement: Connection | undefined = undefined;
  private silence = { heard: -1, since: 0, calls: 0 };
  private replacedAt = -Infinity;
  private redial: Timer | undefined = undefined;
  private readonly reserved: Lease[] = [];
  private expiring = false;

  constructor(
    private readonly instance: FleetInstance,
    private readonly context: LinkContext,
  ) {
    this.use(new Connection(instance.server.sockets, context, this));
  }

  /** Moves to another address if the server's name no longer resolves to the one in use. */
  followServer(): void {
    const { sockets } = this.instance.server;
    const connection = this.replacement ?? this.connection;
    if (connection.sockets === sockets) return;
    connection.sockets = sockets;
    if (!sockets.some((socket) => sameSocket(socket, connection.address))) this.replace();
  }

  watchHealth(): void {
    this.connection.watchHealth();
    this.replacement?.watchHealth();
  }

  close(): void {
    this.redial?.cancel();
    this.connection.close();
    this.replacement?.close();
  }

  changed(connection: Connection): void {
    if (connection === this.replacement) {
      this.replacement = undefined;
      this.connection.close();
      this.use(connection);
    }
    const { state, error } = connection;
    this.redial?.cancel();
    // An unhealthy instance gets no calls, so nothing else would show that its connection is dead.
    if (state === 'unhealthy') {
      const { clock } = this.context.fleet.environment;
      this.redial = clock.after(UNHEALTHY_REDIAL_MS, () => this.replace()).unref();
    }
    this.context.fleet.setLink(this.instance, state, error);
    if (state === 'down' || state === 'connecting') this.context.disconnected();
  }

  connectTimedOut(): void {
    this.instance.counts.connectTimeouts++;
    this.context.connectTimedOut(this.instance.address);
  }

  now(): number {
    return this.context.fleet.environment.clock.now();
  }

  /** Counts a plain channel's pick until its stream opens, which a whole burst of picks precedes. */
  reserve(): void {
    this.reserved.push(new Lease(this.instance, undefined, this.now(), SLOWEST_UNARY_PACE));
    if (this.expiring) return;
    this.expiring = true;
    // grpc-js says nothing of a pick that it does not use.
    setImmediate(() => {
      this.expiring = false;
      for (const lease of this.reserved.splice(0)) lease.settle('unsent');
    });
  }

  opened(path: string, counted: boolean): Lease | undefined {
    this.instance.counts.calls++;
    if (counted) return undefined;
    this.reserved.shift()?.settle('unsent');
    return new Lease(this.instance, this.context.fleet.baseline.method(path), this.now());
  }

  /** A connection that a NAT or proxy has dropped looks open for ever. Only a new one can tell. */
  unanswered(dial: Dial, since: number, timedOut: boolean): void {
    if (dial.over || this.replacement) return;
    if (this.silence.heard !== dial.heard) this.silence = { heard: dial.heard, since, calls: 0 };
    const now = this.now();
    if (++this.silence.calls < UNANSWERED_LIMIT) return;
    if (!timedOut && now - this.silence.since < CANCELLED_SILENCE_MS) return;
    if (now - this.replacedAt < REPLACEMENT_GAP_MS) return;
    this.replacedAt = now;
    this.replace();
  }

  /** The old connection serves until the new one has connected or failed. */
  private replace(): void {
    this.replacement?.close();
    this.replacement = new Connection(this.instance.server.sockets, this.context, this);
  }

  private use(connection: Connection): void {
    this.connection = connection;
    this.silence.heard = -1;
    this.pickResult = {
      pickResultType: PickResultType.COMPLETE,
      subchannel: new TappedSubchannel(connection, this),
      status: null,
      onCallStarted: null,
      onCallEnded: null,
    };
  }
}

function sameSocket(one: SocketAddress, other: SocketAddress): boolean {
  if ('path' in one) return 'path' in other && one.path === other.path;
  return 'host' in other && one.host === other.host && one.port === other.port;
}
