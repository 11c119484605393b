/** The request side of a call, kept so that a later attempt can send it again. */

export interface OutgoingMessage {
  readonly bytes: Buffer;
  readonly flags: number | undefined;
  /** The caller's write callback. It runs once, when some attempt has taken the message. */
  callback: (() => void) | undefined;
}

const CALL_REPLAY_BYTES = 1 << 20;
const CHANNEL_REPLAY_BYTES = 16 << 20;
// Keeps a stream of empty messages from growing without bound.
const FRAME_BYTES = 5;
// What a Node stream queues before it tells its writer to wait.
const QUEUED_WRITES = 16;

/** The bytes that all streams of one channel hold for replay. */
interface ReplayPool {
  bytes: number;
}

export class Outbox {
  closed = false;
  /** False once messages are dropped as they are sent. */
  replayable = true;
  /** It holds more than a stream may keep for replay. */
  overflowed = false;
  private readonly messages: OutgoingMessage[] = [];
  private dropped = 0;
  private heldBytes = 0;
  private lateWrites = 0;
  private lateBytes = 0;

  /** A unary call has no pool: its one message is kept whatever its size. */
  constructor(private readonly pool: ReplayPool | undefined) {}

  get length(): number {
    return this.dropped + this.messages.length;
  }

  at(index: number): OutgoingMessage | undefined {
    return this.messages[index - this.dropped];
  }

  push(message: OutgoingMessage): void {
    this.messages.push(message);
    if (!this.pool || !this.replayable) return;
    const size = message.bytes.length + FRAME_BYTES;
    this.heldBytes += size;
    this.pool.bytes += size;
    this.overflowed ||=
      this.heldBytes > CALL_REPLAY_BYTES || this.pool.bytes > CHANNEL_REPLAY_BYTES;
  }

  /** Gives up replay, and frees the messages before `index`. */
  dropBefore(index: number): void {
    this.replayable = false;
    if (this.pool) this.pool.bytes -= this.heldBytes;
    this.heldBytes = 0;
    // One whose writer still waits stays, so that `discard` can release the writer.
    const kept = this.messages.findIndex(
      (message, at) => this.dropped + at >= index || message.callback,
    );
    this.dropped += this.messages.splice(0, kept < 0 ? Infinity : kept).length;
  }

  /**
   * Drops a write that comes after the call has ended. The first are acknowledged, so that a writer
   * can finish. No error reaches a piped source, so only holding the rest back can stop one.
   */
  dropLate(bytes: Buffer, callback: OutgoingMessage['callback']): void {
    this.lateBytes += bytes.length + FRAME_BYTES;
    const flooding = ++this.lateWrites > QUEUED_WRITES && this.lateBytes > CALL_REPLAY_BYTES;
    if (callback && !flooding) setImmediate(callback);
  }

  /** Frees everything. A writer that still waits is released, so that its stream can finish. */
  discard(): void {
    for (const message of this.messages) {
      if (message.callback) process.nextTick(message.callback);
      message.callback = undefined;
    }
    this.dropBefore(this.length);
  }
}
