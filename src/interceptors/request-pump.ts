import type { GrpcCall } from '../support/grpc-internals';
import type { Outbox, OutgoingMessage } from './outbox';

/** Feeds one attempt from the outbox, from the first message on and one write at a time. */
export class RequestPump {
  /** The index of the first message that the attempt has not been given. */
  next = 0;
  private writing = false;
  private stopped = false;

  constructor(
    private readonly outbox: Outbox,
    private readonly target: GrpcCall,
    private readonly isStream: boolean,
  ) {}

  flush(): void {
    const { outbox } = this;
    if (this.stopped) return;
    const message = this.writing ? undefined : outbox.at(this.next);
    if (message) {
      this.next++;
      // A lone request has no successor to wait for its callback.
      this.writing = this.isStream || message.callback !== undefined;
      const callback = this.writing ? () => this.written(message) : undefined;
      this.target.sendMessageWithContext({ flags: message.flags, callback }, message.bytes);
    }
    if (outbox.closed && this.next === outbox.length) {
      this.stopped = true;
      this.target.halfClose();
    }
  }

  stop(): void {
    this.stopped = true;
  }

  private written(message: OutgoingMessage): void {
    this.writing = false;
    const { callback } = message;
    message.callback = undefined;
    if (!this.outbox.replayable) this.outbox.dropBefore(this.next);
    this.flush();
    callback?.();
  }
}
