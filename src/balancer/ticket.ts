import type { Metadata } from '@grpc/grpc-js';
import type { FleetInstance } from './instance';
import type { Selection } from './selector';

/**
 * How an attempt and the picker talk. It travels in the Metadata's options, which grpc-js shares
 * between clones and never puts on the wire.
 */
export interface Ticket extends Selection {
  /** Set once the attempt must not be picked for again; the call then fails with this message. */
  fault: string | undefined;
  /** Its status comes from the loss of its connection, not from the server. */
  connectionLost: boolean;
  /** It may do so: after headers, a failed keepalive looks like a departing server's own status. */
  connectionMayBeLost: boolean;
  /** There is no connection for it yet. */
  queued(): void;
  /** May come again: grpc-js picks anew when a connection drops or refuses the stream. */
  picked(instance: FleetInstance): void;
  /** The last chance to change its headers. */
  sending(headers: Metadata): void;
  /** It has left the client, so a server may run it. */
  sent(): void;
}

export function ticketOf(metadata: Metadata): Ticket | undefined {
  return (metadata.getOptions() as { ribbonTicket?: Ticket }).ribbonTicket;
}

/** The options are replaced, never changed: the old object is still the caller's. */
export function attachTicket(metadata: Metadata, ticket: Ticket, waitForReady: boolean): void {
  const options = { waitForReady, ribbonTicket: ticket };
  metadata.setOptions(options);
}
