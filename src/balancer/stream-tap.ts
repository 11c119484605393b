import { constants } from 'node:http2';
import { status } from '@grpc/grpc-js';
import type { Metadata } from '@grpc/grpc-js';
import type { StreamListener, StreamStatus } from '../support/grpc-internals';
import { oversizedKey } from '../support/headers';
import type { Dial } from './dial';
import { outcomeOf } from './lease';
import type { Lease } from './lease';
import type { Ticket } from './ticket';

export interface TapOwner {
  now(): number;
  /** A stream was given up, and nothing at all came over its socket while it waited. */
  unanswered(dial: Dial, since: number, timedOut: boolean): void;
}

/** Listens to one HTTP/2 stream, at the only level where grpc-js still shows how it ended. */
export class StreamTap implements StreamListener {
  /** Only on a plain channel, where no attempt does the counting. */
  lease: Lease | undefined = undefined;
  private gotHeaders = false;
  private messages = 0;
  private readonly heardBefore: number;
  private readonly startedAt: number;

  constructor(
    private readonly owner: TapOwner,
    private readonly dial: Dial,
    private listener: StreamListener | undefined,
    private ticket: Ticket | undefined,
    private headers: Metadata | undefined,
  ) {
    this.heardBefore = dial.heard;
    this.startedAt = owner.now();
  }

  onReceiveMetadata(metadata: Metadata): void {
    this.dial.heard++;
    this.gotHeaders = true;
    this.listener?.onReceiveMetadata(metadata);
  }

  onReceiveMessage(message: Buffer): void {
    this.dial.heard++;
    if (this.lease && ++this.messages === 2) this.lease.streaming();
    this.listener?.onReceiveMessage(message);
  }

  onReceiveStatus(result: StreamStatus): void {
    const reset =
      result.rstCode !== undefined && result.rstCode !== constants.NGHTTP2_REFUSED_STREAM;
    if (!reset || result.code === status.UNAVAILABLE) return this.finish(result);
    // This call broke the connection, and a retry would break the next, with every call on it.
    const oversized =
      result.rstCode === constants.NGHTTP2_COMPRESSION_ERROR && oversizedKey(this.headers!);
    if (oversized) {
      const details = `The value of metadata key "${oversized}" is too large for the server`;
      return this.finish({ ...result, details });
    }
    // A dying connection resets its streams first, and reports its own end a turn of the loop later.
    setImmediate(() =>
      setImmediate(() => {
        const lost = { ...result, code: status.UNAVAILABLE, details: 'Connection dropped' };
        this.finish(this.dial.over ? lost : result);
      }),
    );
  }

  private finish(result: StreamStatus): void {
    const { dial, owner, startedAt } = this;
    const timedOut = result.code === status.DEADLINE_EXCEEDED;
    if (!timedOut && result.code !== status.CANCELLED) dial.heard++;
    else if (dial.heard === this.heardBefore) owner.unanswered(dial, startedAt, timedOut);
    if (this.lease) {
      const refused = result.rstCode === constants.NGHTTP2_REFUSED_STREAM;
      const waited = this.messages > 0 ? 0 : owner.now() - startedAt;
      this.lease.settle(refused ? 'unsent' : outcomeOf(result.code, waited));
    }
    if (this.ticket) {
      // With no reset code to go by, only the absence of any trailers tells a lost connection.
      const madeUp = result.rstCode !== undefined || (!this.gotHeaders && isEmpty(result.metadata));
      this.ticket.connectionMayBeLost = dial.over && result.code === status.UNAVAILABLE;
      this.ticket.connectionLost = this.ticket.connectionMayBeLost && madeUp;
    }
    dial.callEnded();
    const { listener } = this;
    // The stream, and this tap with it, often lasts until a full garbage collection. Letting go of
    // the call here has it die young, which wins back much of what the interceptors cost.
    this.listener = this.ticket = this.headers = this.lease = undefined;
    listener?.onReceiveStatus(result);
  }
}

function isEmpty(metadata: Metadata): boolean {
  return Object.keys(metadata.toJSON()).length === 0;
}
