import assert from 'node:assert/strict';
import { status } from '@grpc/grpc-js';
import type { Channel, StatusObject } from '@grpc/grpc-js';
import { Echo, metadataOf } from '../../support/echo';
import type { Answerer } from './answerer';

/**
 * The caller's side of one call. It uses the channel's own interface, because a generated client
 * would hide a second status or a message that was not asked for.
 */
export class Caller {
  readonly attempts: Answerer[] = [];
  readonly statuses: StatusObject[] = [];
  private readonly shape;
  private readonly call;
  private readonly written: string[] = [];
  private acknowledged = 0;
  private closed = false;
  private reading = false;
  private readonly headers: string[] = [];
  private readonly replies: string[] = [];
  private readonly faults: string[] = [];

  constructor(
    channel: Channel,
    readonly id: string,
    readonly method: string,
    /** What its policy allows. */
    private readonly mostAttempts: number,
    waitForReady: boolean,
  ) {
    this.shape = Echo.service[method];
    this.call = channel.createCall(this.shape.path, Infinity, null, null, null);
    this.call.start(metadataOf({ call: id }, { waitForReady }), {
      onReceiveMetadata: (headers) => {
        if (this.ended) this.faults.push('headers after the status');
        this.headers.push(String(headers.get('attempt')[0]));
      },
      onReceiveMessage: (bytes) => {
        if (this.ended) this.faults.push('a message after the status');
        if (this.headers.length === 0) this.faults.push('a message before the headers');
        if (!this.reading) this.faults.push('a message that was not asked for');
        this.reading = false;
        this.replies.push(this.shape.responseDeserialize(bytes).id);
      },
      onReceiveStatus: (result) => void this.statuses.push(result),
    });
  }

  get ended(): boolean {
    return this.statuses.length > 0;
  }

  get writing(): boolean {
    return this.acknowledged < this.written.length;
  }

  write(size: number): void {
    if (this.closed || this.writing) return;
    if (!this.shape.requestStream && this.written.length > 0) return;
    const id = `request ${this.written.length}`;
    this.written.push(id);
    const bytes = this.shape.requestSerialize({ id, payload: Buffer.alloc(size) });
    this.call.sendMessageWithContext({ callback: () => this.acknowledged++ }, bytes);
  }

  halfClose(): void {
    if (!this.shape.requestStream) this.write(0);
    if (this.closed) return;
    this.closed = true;
    this.call.halfClose();
  }

  read(): void {
    if (this.reading) return;
    this.reading = true;
    this.call.startRead();
  }

  cancel(): void {
    this.call.cancelWithStatus(status.CANCELLED, 'Cancelled on client');
  }

  /** Whether the attempt has been given all that the caller will ever send. */
  isAllAt({ received }: Answerer): boolean {
    return this.closed && received.length === this.written.length;
  }

  check(): void {
    const { attempts, headers, replies, written } = this;
    assert.deepEqual(this.faults, []);
    assert.equal(this.statuses.length, 1, 'it ends once');
    assert.equal(this.acknowledged, written.length, 'each write is acknowledged once');
    assert.ok(attempts.length <= this.mostAttempts, `${attempts.length} attempts were made`);
    for (const { received } of attempts) {
      assert.deepEqual(received, written.slice(0, received.length), 'requests keep their order');
    }

    assert.ok(headers.length <= 1, 'headers come once');
    const [{ code, metadata }] = this.statuses;
    const [endedBy] = metadata.get('attempt');
    const answerer = attempts.find(({ name }) => name === (headers[0] ?? endedBy));
    const sent = answerer?.sent ?? [];
    assert.deepEqual(replies, sent.slice(0, replies.length), 'replies keep their order');
    if (endedBy) {
      assert.equal(endedBy, answerer?.name, 'headers and status are of one attempt');
      assert.equal(code, answerer?.code, "the server's code is kept");
    }
    if (code === status.OK) {
      assert.ok(endedBy, 'only a server can say OK');
      assert.deepEqual(replies, sent, 'no reply is lost');
    }
  }
}
