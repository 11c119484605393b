import { status } from '@grpc/grpc-js';
import { metadataFault } from '../support/headers';
import type { Interceptor } from './interceptor';

/** Fails a call whose metadata cannot be sent, before it spends a permit or breaks a connection. */
export const checkMetadata: Interceptor = (next) => (call) => {
  const fault = metadataFault(call.metadata);
  if (fault) call.fail(status.INTERNAL, fault);
  else next(call);
};

/** Holds a call until its request is there, for a rule or limit that reads a field of it. */
export const awaitRequest: Interceptor = (next) => (call) => {
  const flush = (): void => {
    call.sender = undefined;
    next(call);
  };
  if (call.outbox.length > 0 || call.outbox.closed) flush();
  else call.sender = { flush };
};
