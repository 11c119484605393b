/**
 * Takes a call through all the limits and breakers of its method. Nothing is taken from any of
 * them until the moment when the call leaves, so a call that is refused, cancelled or out of time
 * has spent nothing, and each limit holds for the calls as the servers see them.
 */
import type { KeyedCall } from '../support/call-key';
import type { Clock } from '../support/clock';
import type { Outcome, Release, Route } from './counter';
import type { Line, Refusal } from './line';
import type { Related } from './related';
import { Ticket } from './ticket';

/** A limit or a breaker. */
export interface Guard {
  /** Lower comes first. */
  readonly rank: number;
  /** The line of every call, unless it depends on the call. */
  readonly line: Line | undefined;
  /** Undefined when the guard does not apply to this call. */
  lineFor(call: KeyedCall): Line | undefined;
}

/** What happens to a call, as the layer above does it. */
export interface Host<Call> {
  proceed(call: Call): void;
  refuse(call: Call, refusal: Refusal): void;
  waited(call: Call, limit: string, milliseconds: number): void;
  onEnd(call: Call, hook: (outcome: Outcome) => void): void;
}

export class Admission<Call extends KeyedCall> {
  private readonly guards: readonly Guard[];
  private readonly sameLines: readonly Line[] | undefined;

  constructor(
    guards: readonly Guard[],
    /** The `related` limits that count this method's calls. */
    private readonly watchers: readonly Related[],
    readonly route: Route,
    readonly clock: Clock,
    readonly host: Host<Call>,
  ) {
    this.guards = guards.toSorted((a, b) => a.rank - b.rank);
    const lines = this.guards.flatMap((guard) => guard.line ?? []);
    this.sameLines = lines.length === guards.length ? lines : undefined;
  }

  enter(call: Call, deadline: number): void {
    const lines = this.sameLines ?? this.linesFor(call);
    const now = this.clock.now();
    let waits = false;
    for (const line of lines) {
      const verdict = line.judge(now, this.route, deadline);
      if (verdict === 'wait') waits = true;
      else if (verdict !== 'pass') return this.refuse(call, verdict);
    }
    if (waits) return new Ticket(this, call, lines, deadline).advance(now);
    for (const line of lines) this.take(call, line, now, deadline);
    this.proceed(call, now);
  }

  take(call: Call, line: Line, now: number, deadline: number): void {
    line.owner.admitted++;
    const release = line.counter.take(now, this.route, deadline);
    if (release) this.releaseOnEnd(call, release, line);
  }

  proceed(call: Call, now: number): void {
    for (const watcher of this.watchers) this.releaseOnEnd(call, watcher.watch(now, this.route));
    this.host.proceed(call);
  }

  refuse(call: Call, refusal: Refusal): void {
    refusal.owner.refused++;
    this.host.refuse(call, refusal);
  }

  private linesFor(call: Call): Line[] {
    const lines: Line[] = [];
    for (const guard of this.guards) {
      const line = guard.lineFor(call);
      if (line) lines.push(line);
    }
    return lines;
  }

  private releaseOnEnd(call: Call, release: Release, line?: Line): void {
    this.host.onEnd(call, (outcome) => {
      const now = this.clock.now();
      release(outcome, now);
      line?.drain(now);
    });
  }
}
