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
