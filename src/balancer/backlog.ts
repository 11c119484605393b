import { SLOWEST_PACE } from './baseline';

/** One attempt's place in a backlog. */
export interface BacklogEntry {
  readonly pace: number;
  /** 0 for a stream, or a method whose latency is not yet known: its silence means nothing. */
  readonly urgency: number;
  generation: number;
}

/** The calls in flight on one instance, and how long it has kept them waiting in silence. */
export class Backlog {
  // Entry p counts the calls of pace p or quicker.
  private readonly counts = new Int32Array(SLOWEST_PACE + 1);
  private generation = 0;
  private urgency = 0;
  private waited = 0;
  private waitedAt = 0;

  /**
   * The calls that compete with one of this pace. Much slower ones are left out: a single long
   * poll or idle stream would otherwise turn every quick call away from its instance.
   */
  competing(pace: number): number {
    return this.counts[Math.min(pace + 1, SLOWEST_PACE)]!;
  }

  /** The time that its calls have waited since its last answer, summed, in usual latencies. */
  stall(now: number): number {
    return this.waited + this.urgency * (now - this.waitedAt);
  }

  add(entry: BacklogEntry, now: number): void {
    entry.generation = this.generation;
    this.change(entry, 1, now);
  }

  remove(entry: BacklogEntry, answered: boolean, now: number): void {
    if (entry.generation === this.generation) this.change(entry, -1, now);
    if (answered) this.waited = 0;
    // Leaves no rounding error behind to grow into a stall.
    if (this.counts[SLOWEST_PACE - 1] === 0) this.urgency = this.waited = 0;
  }

  /** Forgets the calls in flight. For when a later call has shown that they hold nothing up. */
  writeOff(): void {
    this.generation++;
    this.counts.fill(0);
    this.urgency = this.waited = 0;
  }

  private change(entry: BacklogEntry, by: 1 | -1, now: number): void {
    this.waited = this.stall(now);
    this.waitedAt = now;
    this.urgency += by * entry.urgency;
    for (let pace = entry.pace; pace <= SLOWEST_PACE; pace++) this.counts[pace]! += by;
  }
}
