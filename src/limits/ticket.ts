import { AsyncResource } from 'node:async_hooks';
import type { KeyedCall } from '../support/call-key';
import type { Admission } from './admission';
import type { Route } from './counter';
import type { Line, Refusal, Waiter } from './line';

/** A call that has to wait. It goes through its lines in order, and claims a permit in each. */
export class Ticket<Call extends KeyedCall> implements Waiter {
  previous: Waiter | undefined = undefined;
  next: Waiter | undefined = undefined;
  since = 0;
  unjudged = false;
  readonly route: Route;
  private claimed = 0;
  private queuedIn: Line | undefined = undefined;
  private settled = false;
  // Another call's timer or end wakes this one, whose credentials may read its own async context.
  private readonly context = new AsyncResource('RibbonLimit');

  constructor(
    private readonly admission: Admission<Call>,
    private readonly call: Call,
    private readonly lines: readonly Line[],
    readonly deadline: number,
  ) {
    this.route = admission.route;
    for (const line of lines) line.expected++;
    admission.host.onEnd(call, () => this.settle(admission.clock.now()));
  }

  advance(at: number): void {
    if (this.settled) return;
    const now = this.admission.clock.now();
    for (const line of this.lines.slice(this.claimed)) {
      const verdict = line.judge(timeFor(line, at, now), this.route, this.deadline);
      if (verdict === 'wait') {
        this.queuedIn = line;
        return line.join(this, at);
      }
      if (verdict !== 'pass') return this.refuse(verdict);
      this.claim(line);
    }
    this.depart(at, now);
  }

  pass(at: number): void {
    this.claim(this.queuedIn!);
    this.leaveQueue();
    this.advance(at);
  }

  refuse(refusal: Refusal): void {
    this.settle(this.admission.clock.now(), () => this.admission.refuse(this.call, refusal));
  }

  private depart(at: number, now: number): void {
    const { admission, call, lines } = this;
    // While the call waited for a shared limit, a breaker may have opened.
    for (const line of lines) {
      const delay = line.owner.kind === 'breaker' && line.counter.delay(now, 0, this.route);
      if (delay) return this.refuse(line.refusal(now, delay));
    }
    this.settle(at, () => {
      for (const line of lines) admission.take(call, line, timeFor(line, at, now), this.deadline);
      admission.proceed(call, now);
    });
  }

  private claim(line: Line): void {
    line.claims++;
    this.claimed++;
  }

  private leaveQueue(): void {
    const line = this.queuedIn;
    if (!line) return;
    this.queuedIn = undefined;
    line.leave(this);
    const { host, clock } = this.admission;
    host.waited(this.call, line.owner.name, clock.now() - this.since);
  }

  /** Gives up its place and its claims. The calls behind it move only after `finish`. */
  private settle(at: number, finish?: () => void): void {
    if (this.settled) return;
    this.settled = true;
    this.leaveQueue();
    const claimed = this.lines.slice(0, this.claimed);
    for (const line of claimed) line.claims--;
    for (const line of this.lines) line.expected--;
    if (finish) this.context.runInAsyncScope(finish);
    for (const line of claimed.reverse()) line.drain(at);
  }
}

/** Only a counter that paces a queue makes up for a late timer. */
function timeFor(line: Line, at: number, now: number): number {
  return line.counter.maxWait ? at : now;
}
