/** A server as a queue with workers. The real servers and the simulation both run this. */
import type { Clock, Random } from '../../src/support/clock';

export interface Fault {
  /** Service times are this many times longer. */
  slowdown?: number;
  /** This share of calls is answered UNAVAILABLE at once. */
  failing?: number;
  /** Calls are accepted and never answered. */
  hang?: boolean;
  /** Nothing is answered for `length` ms, about every `every` ms. */
  pauses?: { length: number; every: number };
}

export interface Job {
  serviceTime: number;
  cancelled(): boolean;
  done(ok: boolean): void;
}

export function exponential(mean: number, random: Random): number {
  return -Math.log(1 - random()) * mean;
}

export function lognormal(mean: number, sigma: number, random: Random): number {
  const normal = Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  return mean * Math.exp(sigma * normal - sigma ** 2 / 2);
}

export class QueueModel {
  arrivals = 0;
  answers = 0;
  failures = 0;
  busy = 0;
  private fault: Fault = {};
  private pausedUntil = -Infinity;
  private readonly queue: Job[] = [];

  constructor(
    readonly workers: number,
    private readonly clock: Clock,
    private readonly random: Random,
  ) {}

  get load(): number {
    return this.busy + this.queue.length;
  }

  setFault(fault: Fault): void {
    this.fault = fault;
    if (fault.pauses) this.pauseAfter(fault.pauses.every * this.random());
  }

  accept(job: Job): void {
    this.arrivals++;
    if (this.fault.hang) return;
    if (this.fault.failing && this.random() < this.fault.failing) {
      this.answers++;
      this.failures++;
      return job.done(false);
    }
    this.queue.push(job);
    this.work();
  }

  private pauseAfter(delay: number): void {
    this.clock.after(delay, () => {
      const { pauses } = this.fault;
      if (!pauses) return;
      this.pausedUntil = this.clock.now() + pauses.length;
      this.pauseAfter(pauses.every * (0.75 + this.random() / 2));
    });
  }

  private work(): void {
    while (this.busy < this.workers && this.queue.length > 0) {
      const job = this.queue.shift()!;
      if (job.cancelled()) continue;
      this.busy++;
      this.clock.after(job.serviceTime * (this.fault.slowdown ?? 1), () => this.finish(job));
    }
  }

  private finish(job: Job): void {
    const pause = this.pausedUntil - this.clock.now();
    if (pause > 0) return void this.clock.after(pause, () => this.finish(job));
    this.busy--;
    this.answers++;
    job.done(true);
    this.work();
  }
}
