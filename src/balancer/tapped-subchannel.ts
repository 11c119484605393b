import { connectivityState } from '@grpc/grpc-js';
import { BaseSubchannelWrapper } from '../support/grpc-internals';
import type { RealSubchannel, StreamArguments } from '../support/grpc-internals';
import { metadataFault } from '../support/headers';
import type { Connection } from './connection';
import type { Lease } from './lease';
import { StreamTap } from './stream-tap';
import type { TapOwner } from './stream-tap';
import { ticketOf } from './ticket';

export interface SubchannelOwner extends TapOwner {
  /** A stream was opened. Returns a lease for it unless an attempt holds one. */
  opened(path: string, counted: boolean): Lease | undefined;
}

/** The subchannel that a pick returns. It sees each stream open, at the moment that it does. */
export class TappedSubchannel extends BaseSubchannelWrapper {
  private readonly opener = { createCall: this.createCall.bind(this) };

  constructor(
    private readonly connection: Connection,
    private readonly owner: SubchannelOwner,
  ) {
    super(connection.subchannel);
  }

  /** grpc-js looks once more just before it sends, and picks again unless this is READY. */
  override getConnectivityState(): connectivityState {
    return this.connection.dial.over ? connectivityState.IDLE : super.getConnectivityState();
  }

  /** Opening the stream is all that grpc-js does with a picked subchannel's real one. */
  override getRealSubchannel(): RealSubchannel {
    return this.opener as RealSubchannel;
  }

  private createCall(...[headers, host, path, listener, id]: StreamArguments) {
    const { dial, subchannel } = this.connection;
    const ticket = ticketOf(headers);
    // Call credentials may have added to the metadata since the call's own check.
    const fault = metadataFault(headers);
    if (fault) {
      if (ticket) ticket.fault = fault;
      throw new Error(fault);
    }
    ticket?.sending(headers);
    const tap = new StreamTap(this.owner, dial, listener, ticket, headers);
    const call = subchannel.getRealSubchannel().createCall(headers, host, path, tap, id);
    dial.callStarted();
    ticket?.sent();
    tap.lease = this.owner.opened(path, ticket !== undefined);
    return call;
  }
}
