import type { Clock, Timer } from '../../support/clock';
import type { Environment } from '../../support/environment';
import { evaluate } from './client';
import type { RedisClient } from './client';
import { commandFor, readGrant } from './scripts';
import type { Grant, LeaseRequest } from './scripts';

const PATIENCE_MS = 50;
/** The last part of it, which lets a reply be read if it was this process that stalled. */
const GRACE_MS = 10;
const PROBE_AFTER_MS = 250;
/** A client queues commands while it is disconnected, so unanswered probes must be few. */
const PROBE_AGAIN_AFTER_SILENCE_MS = 5000;
/** A failure this soon after Redis has returned gets no new warning. */
const SAME_OUTAGE_MS = 1000;

/** One channel's use of Redis. It knows when Redis is away, and finds out when it is back. */
export class RedisLink {
  available = true;
  readonly clock: Clock;
  private returnedAt = -Infinity;
  private closed = false;
  private nextProbe: Timer | undefined = undefined;

  constructor(
    private readonly client: RedisClient,
    private readonly target: string,
    private readonly environment: Environment,
  ) {
    this.clock = environment.clock;
  }

  /** `done` is called once, within 50 ms, and with no grant if Redis is away. */
  lease(request: LeaseRequest, done: (grant?: Grant) => void): void {
    this.send(request, 'lease', (result) => {
      if (typeof result === 'string') {
        this.lose(result);
        return done();
      }
      done(result);
    });
  }

  close(): void {
    this.closed = true;
    this.nextProbe?.cancel();
  }

  /** `settle` gets the grant, or why there is none. */
  private send(
    request: LeaseRequest,
    purpose: 'lease' | 'probe',
    settle: (result: Grant | string) => void,
  ): void {
    let timer: Timer | undefined;
    const wait = (delay: number, then: () => void): void => {
      timer = this.clock.after(delay, then);
      if (purpose === 'probe') timer.unref();
    };
    const finish = (result: Grant | string, probeAfter: number): void => {
      if (timer) {
        timer.cancel();
        timer = undefined;
        settle(result);
      }
      if (!this.available) this.probe(request, probeAfter);
    };
    const giveUp = (): void =>
      finish(`no answer within ${PATIENCE_MS} ms`, PROBE_AGAIN_AFTER_SILENCE_MS);
    wait(PATIENCE_MS - GRACE_MS, () => wait(GRACE_MS, giveUp));
    void evaluate(this.client, ...commandFor(this.target, request))
      .then(readGrant)
      .catch((error: unknown) => (error instanceof Error ? error.message : String(error)))
      .then((result) => {
        // One late reply is often a hiccup, and each moment of counting alone admits too much.
        const hiccup = purpose === 'lease' && typeof result !== 'string';
        finish(result, hiccup ? 0 : PROBE_AFTER_MS);
      });
  }

  /** Asks for no permits, under the key that failed: in a cluster, other keys may be fine. */
  private probe(request: LeaseRequest, delay: number): void {
    this.nextProbe?.cancel();
    if (this.closed) return;
    const send = (): void =>
      this.send({ ...request, permits: 0 }, 'probe', (result) => {
        if (typeof result === 'string') return;
        this.available = true;
        this.returnedAt = this.clock.now();
      });
    this.nextProbe = this.clock.after(delay, send).unref();
  }

  private lose(reason: string): void {
    const isNews = this.available && this.clock.now() - this.returnedAt >= SAME_OUTAGE_MS;
    this.available = false;
    if (!isNews || this.closed) return;
    this.environment.emit({
      type: 'warning',
      message: `Redis is unavailable (${reason}). Until it is back, this process counts the shared limits of ${this.target} by itself.`,
    });
  }
}
