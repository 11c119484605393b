import type { status } from '@grpc/grpc-js';
import { Echo, metadataOf } from '../../support/echo';
import type { Arrival } from '../../support/servers';

/** The server's side of one attempt. All that it sends carries its name. */
export class Answerer {
  readonly received: string[] = [];
  readonly sent: string[] = [];
  code: status | undefined;
  sawHalfClose: boolean;
  private sentHeaders = false;
  private readonly shape;

  constructor(
    readonly name: string,
    private readonly arrival: Arrival,
  ) {
    this.shape = Echo.service[arrival.method];
    this.sawHalfClose = !this.shape.requestStream;
    if (this.sawHalfClose) this.received.push(arrival.id!);
    else {
      arrival.call.on('data', ({ id }) => this.received.push(id));
      arrival.call.on('end', () => (this.sawHalfClose = true));
    }
  }

  get open(): boolean {
    return this.code === undefined && !this.arrival.call.cancelled;
  }

  /** The layer below the handler's, where a unary reply and its status are separate steps. */
  private get wire() {
    return this.arrival.call.call;
  }

  headers(): void {
    if (!this.sentHeaders) this.wire.sendMetadata(metadataOf({ attempt: this.name }));
    this.sentHeaders = true;
  }

  message(): void {
    if (!this.shape.responseStream && this.sent.length > 0) return;
    this.headers();
    const id = `reply ${this.sent.length} of ${this.name}`;
    this.sent.push(id);
    this.wire.sendMessage({ id }, () => {});
  }

  status(code: status, trailers = {}): void {
    this.code = code;
    const metadata = metadataOf({ attempt: this.name, ...trailers });
    this.wire.sendStatus({ code, details: 'from the server', metadata });
  }
}
