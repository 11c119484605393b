import { Echo } from '../../test/support/echo';

/** Every call shape, as a read and as a write. */
export const METHODS = Object.entries<any>(Echo.service).map(([name, definition]) => ({
  name,
  isWrite: definition.options.idempotency_level === 'IDEMPOTENCY_UNKNOWN',
  requestStream: definition.requestStream as boolean,
  responseStream: definition.responseStream as boolean,
}));

export type Method = (typeof METHODS)[number];
