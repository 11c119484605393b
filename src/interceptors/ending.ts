import { status } from '@grpc/grpc-js';
import type { StatusObject } from '@grpc/grpc-js';
import type { FleetInstance } from '../balancer/instance';
import type { Attempt, Cause } from './attempt';

/** How one attempt ended. */
export interface Ending {
  readonly attempt: Attempt;
  readonly result: StatusObject;
  readonly cause: Cause | undefined;
}

export function addressesOf(instances: readonly FleetInstance[]): string {
  return instances.map(({ address }) => address).join(', ');
}

/** A server's status goes to the caller untouched. One of ours says where the call has been. */
export function finalStatus(
  { attempt, result, cause }: Ending,
  tried: readonly FleetInstance[],
  notRetried: string | undefined,
): StatusObject {
  if (cause !== 'readTimeout' && !attempt.connectionLost) return result;
  const on = tried.length > 0 ? ` on ${addressesOf(tried)}` : '';
  const why = notRetried ?? `${status[result.code]} is not among the retryable codes`;
  return { ...result, details: `${result.details}${on}; not retried: ${why}` };
}
