import type { Clock, Timer } from '../support/clock';
import { NEGLIGIBLE_MS } from './counter';
import type { Counter, Route } from './counter';
import { List } from '../support/list';
import type { Linked } from '../support/list';

/**
 * Timers tick once a millisecond at best. Calls that fell due in the meantime are counted at their
 * due times, so that no rate is lost; but only this far back, so that a stall ends in no burst.
 */
const CATCH_UP_MS = 25;

/** A limit or breaker, as its lines report to it. */
export interface Owner {
  readonly kind: 'limit' | 'breaker';
  readonly name: string;
  readonly clock: Clock;
  admitted: number;
  refused: number;
  waiting: number;
  /** A call found no room in this line. */
  heldBack?(line: Line): void;
}

export interface Refusal {
  readonly owner: Owner;
  readonly reason: string;
  /** Infinity when waiting cannot help. */
  readonly retryAfter: number;
}

export interface Waiter extends Linked<Waiter> {
  readonly route: Route;
  readonly deadline: number;
  /** When it joined the queue that it is in. */
  since: number;
  /** It joined before the counter could say how long it would wait. */
  unjudged: boolean;
  /** Its turn came at `at`, which may be just past. */
  pass(at: number): void;
  refuse(refusal: Refusal): void;
}

/** One counter, and the calls that wait for it, in order and on one timer. */
export class Line {
  /** Permits set aside for calls that have had their turn here and wait at a later limit. */
  claims = 0;
  /** Calls that wait here or elsewhere, and will take from this counter. */
  expected = 0;
  private readonly queue = new List<Waiter>();
  private timer: Timer | undefined = undefined;
  private dueAt = Infinity;
  private draining = false;

  constructor(
    readonly owner: Owner,
    readonly counter: Counter,
    /** The value of `per` that it counts. */
    readonly key?: string,
  ) {}

  get busy(): boolean {
    return this.expected > 0 || this.counter.busy === true;
  }

  /** Whether a new call may pass at once, must wait, or is refused. */
  judge(now: number, route: Route, deadline: number): 'pass' | 'wait' | Refusal {
    const delay = this.counter.delay(now, this.claims + this.queue.size, route);
    if (delay === 0) return this.queue.size === 0 ? 'pass' : 'wait';
    if (delay) this.owner.heldBack?.(this);
    return this.objection(delay, now, now, deadline) ?? 'wait';
  }

  join(waiter: Waiter, at: number): void {
    waiter.since = at;
    waiter.unjudged =
      this.counter.delay(at, this.claims + this.queue.size, waiter.route) === undefined;
    this.queue.push(waiter);
    this.owner.waiting++;
    if (this.queue.size === 1) this.drain(at);
  }

  leave(waiter: Waiter): void {
    this.queue.remove(waiter);
    this.owner.waiting--;
    if (this.queue.size === 0) this.wakeAt(Infinity, 0);
  }

  /** The counter knows better now: refuses the calls that would wait in vain. */
  review(which: 'all' | 'unjudged'): void {
    const now = this.owner.clock.now();
    const waiters: Waiter[] = [];
    for (let waiter = this.queue.last; waiter; waiter = waiter.previous) {
      if (which === 'unjudged' && !waiter.unjudged) break;
      waiters.push(waiter);
    }
    let ahead = this.claims + this.queue.size - waiters.length;
    const refusals: [Waiter, Refusal][] = [];
    for (const waiter of waiters.reverse()) {
      const delay = this.counter.delay(now, ahead, waiter.route);
      const refusal = this.objection(delay, now, waiter.since, waiter.deadline);
      waiter.unjudged = delay === undefined;
      if (refusal) refusals.push([waiter, refusal]);
      else ahead++;
    }
    this.withoutDraining(() => refusals.forEach(([waiter, refusal]) => waiter.refuse(refusal)));
    this.drain(now);
  }

  /** Lets go the calls whose turn has come since `from`. */
  drain(from: number): void {
    if (this.queue.size > 0 && !this.draining) this.withoutDraining(() => this.serve(from));
  }

  refusal(now: number, retryAfter: number, remark = ''): Refusal {
    const reason = retryAfter === Infinity ? 'it admits none' : this.counter.explain(now) + remark;
    return { owner: this.owner, reason, retryAfter };
  }

  private serve(from: number): void {
    const { counter, queue } = this;
    const now = this.owner.clock.now();
    let at = Math.max(Math.min(from, this.dueAt), now - CATCH_UP_MS);
    for (let head = queue.first; head; head = queue.first) {
      at = Math.max(at, head.since);
      const delay = counter.delay(at, this.claims, head.route);
      const giveUpAt = head.since + (counter.maxWait ?? 0);
      if (delay === 0) head.pass(at);
      else if (delay === undefined) return this.wakeAt(Infinity, now);
      else if (at < now)
        at = this.claims > 0 ? now : Math.min(now, at + Math.max(delay, NEGLIGIBLE_MS));
      else if (!counter.freedByCalls) return this.wakeAt(at + delay, now);
      else if (giveUpAt - now > NEGLIGIBLE_MS) return this.wakeAt(giveUpAt, now);
      else head.refuse(this.refusal(now, delay, ', and none ended within maxWait'));
    }
  }

  /** A call that leaves the queue may end at once, and so come back to this line. */
  private withoutDraining(action: () => void): void {
    const before = this.draining;
    this.draining = true;
    try {
      action();
    } finally {
      this.draining = before;
    }
  }

  private objection(
    delay: number | undefined,
    now: number,
    since: number,
    deadline: number,
  ): Refusal | undefined {
    if (!delay) return undefined;
    const { maxWait = 0, freedByCalls } = this.counter;
    if (maxWait === 0 || delay === Infinity) return this.refusal(now, delay);
    if (freedByCalls) return undefined;
    const excess = now - since + delay - maxWait;
    if (excess > NEGLIGIBLE_MS) return this.refusal(now, delay, ', and its queue is full');
    if (now + delay < deadline) return undefined;
    return this.refusal(now, delay, ', and the wait would outlast the deadline');
  }

  private wakeAt(dueAt: number, now: number): void {
    if (this.timer && dueAt === this.dueAt) return;
    this.timer?.cancel();
    this.timer = undefined;
    this.dueAt = dueAt;
    if (dueAt === Infinity) return;
    this.timer = this.owner.clock.after(dueAt - now, () => {
      this.timer = undefined;
      this.drain(this.owner.clock.now());
    });
  }
}
