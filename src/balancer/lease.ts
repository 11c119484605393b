import { status } from '@grpc/grpc-js';
import { SLOWEST_PACE } from './baseline';
import type { MethodBaseline } from './baseline';
import type { BacklogEntry } from './backlog';
import type { FleetInstance } from './instance';

/**
 * How an attempt went, as far as its instance is concerned.
 * - `ok`, `applicationError`: it answered
 * - `unavailable`, `readTimeout`, `deadline`: these count against it
 * - `cancelled`: the client stopped waiting, which says only that it took at least this long
 * - `unsent`: it never saw the attempt
 */
export type Outcome =
  'ok' | 'applicationError' | 'unavailable' | 'readTimeout' | 'deadline' | 'cancelled' | 'unsent';

// A shorter deadline that runs out says more about the caller than about the instance.
const BLAMING_DEADLINE_MS = 1000;
// Deadlines arrive rounded to milliseconds, and a little after the caller worked them out.
const DEADLINE_SLACK_MS = 20;

/** What a final status means for the instance. `waited` is the time that the attempt had. */
export function outcomeOf(code: status, waited: number): Outcome {
  switch (code) {
    case status.OK:
      return 'ok';
    case status.UNAVAILABLE:
      return 'unavailable';
    case status.CANCELLED:
      return 'cancelled';
    case status.DEADLINE_EXCEEDED:
      return waited >= BLAMING_DEADLINE_MS - DEADLINE_SLACK_MS ? 'deadline' : 'cancelled';
    default:
      return 'applicationError';
  }
}

/** One attempt's claim on an instance, from the pick until it settles. It settles once. */
export class Lease implements BacklogEntry {
  readonly urgency: number;
  generation = 0;
  /** The instance was already sitting on overdue calls when this one began. */
  beganInStall = false;
  private settled = false;

  /** A stream has no `baseline`: its length says nothing about the server. */
  constructor(
    readonly instance: FleetInstance,
    public baseline: MethodBaseline | undefined,
    readonly startedAt: number,
    readonly pace: number = baseline?.pace ?? SLOWEST_PACE,
  ) {
    this.urgency = baseline?.urgency ?? 0;
    instance.open(this);
  }

  /** A stream is answering. It may run for hours, so the breaker must not wait for its end. */
  streaming(): void {
    this.baseline = undefined;
    if (!this.settled && this.instance.listed) this.instance.breaker.succeeded(this);
  }

  settle(outcome: Outcome): void {
    if (this.settled) return;
    this.settled = true;
    this.instance.settle(this, outcome);
  }
}
