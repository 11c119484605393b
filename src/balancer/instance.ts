import type { MeasuredInstance } from '../rules/adaptive';
import type { InstanceState } from '../rules/rule';
import type { Server } from '../support/server';
import type { InstanceSnapshot } from '../support/snapshot';
import { Backlog } from './backlog';
import { logLatency } from './baseline';
import type { Baseline } from './baseline';
import { FadingRate } from './fading-rate';
import { InstanceBreaker } from './instance-breaker';
import type { BreakerOwner } from './instance-breaker';
import type { Lease, Outcome } from './lease';
import { Slowness } from './slowness';

export type LinkState = Exclude<InstanceState, 'ejected'>;

export interface InstanceOwner extends BreakerOwner {
  readonly baseline: Baseline;
}

const LATENCY_ALPHA = 0.1;
// After a long gap, one new sample says more than all the old ones.
const LATENCY_MEMORY_MS = 2000;
// In usual latencies.
const OVERDUE_STALL = 20;
const PROMPT_ANSWER = 2;

/** One listed server and all that is measured about it. It knows nothing of gRPC. */
export class FleetInstance implements MeasuredInstance {
  readonly address: string;
  weight: number;
  zone: string | undefined;
  position = 0;
  listed = true;
  link: LinkState = 'connecting';
  /** Why the link is `down` or `unhealthy`. */
  error: string | undefined = undefined;
  activeCalls = 0;
  latency = 0;
  readonly counts = { calls: 0, failures: 0, readTimeouts: 0, connectTimeouts: 0 };
  readonly backlog = new Backlog();
  slowness = new Slowness();
  failures = new FadingRate();
  readonly applicationErrors = new FadingRate();
  readonly breaker: InstanceBreaker;
  private latencyAt = -Infinity;

  constructor(
    public server: Server,
    private readonly owner: InstanceOwner,
  ) {
    this.address = server.address;
    this.weight = server.weight;
    this.zone = server.zone;
    this.breaker = new InstanceBreaker(server.address, owner);
  }

  get state(): InstanceState {
    return this.link === 'ready' && this.breaker.isOpen ? 'ejected' : this.link;
  }

  /** It can be sent a call, even if it is ejected. */
  get reachable(): boolean {
    return this.link === 'ready' && this.listed && this.weight > 0;
  }

  get failureRate(): number {
    return this.failures.at(this.owner.environment.clock.now());
  }

  get batching(): number {
    return 1 - 1 / this.owner.baseline.stallScale;
  }

  /** How long it has kept its calls waiting in silence, in usual latencies. */
  stall(now: number): number {
    return this.backlog.stall(now) / this.owner.baseline.stallScale;
  }

  /** It may be a new process, and the calls that died with the old one say nothing about that. */
  reconnected(): void {
    this.slowness = new Slowness();
    this.failures = new FadingRate();
    this.breaker.reprieve();
  }

  open(lease: Lease): void {
    this.activeCalls++;
    lease.beganInStall = this.stall(lease.startedAt) > OVERDUE_STALL;
    this.backlog.add(lease, lease.startedAt);
    this.breaker.began(lease);
  }

  settle(lease: Lease, outcome: Outcome): void {
    const now = this.owner.environment.clock.now();
    const answered = outcome === 'ok' || outcome === 'applicationError';
    const undecided = outcome === 'cancelled' || outcome === 'unsent';
    this.activeCalls--;
    if (answered && lease.urgency > 0) this.owner.baseline.countStall(this.backlog.stall(now));
    this.backlog.remove(lease, answered, now);
    if (!this.listed) return;
    if (outcome !== 'unsent') this.measure(lease, outcome, now);
    if (undecided) return this.breaker.withdrew(lease);

    this.failures.add(!answered, now);
    this.owner.baseline.countOutcome(!answered);
    this.applicationErrors.add(outcome === 'applicationError', now);
    if (answered) return this.breaker.succeeded(lease);
    this.counts.failures++;
    if (outcome === 'readTimeout') this.counts.readTimeouts++;
    this.breaker.failed(lease);
  }

  private measure(lease: Lease, outcome: Outcome, now: number): void {
    const { baseline, startedAt } = lease;
    if (!baseline) return;
    const took = now - startedAt;
    const ok = outcome === 'ok';
    const timedOut = outcome === 'readTimeout' || outcome === 'deadline';
    // A quick error is no sign of a quick instance.
    if (ok || (took > this.latency && (this.latency > 0 || timedOut))) this.addLatency(took, now);
    const { offset } = this.slowness;
    if (lease.urgency > 0) this.slowness.add(baseline, ok, startedAt, now);
    if (!ok) return;
    if (lease.beganInStall && took * lease.urgency < PROMPT_ANSWER) this.backlog.writeOff();
    baseline.add(logLatency(took), offset);
  }

  private addLatency(took: number, now: number): void {
    const alpha = Math.max(LATENCY_ALPHA, (now - this.latencyAt) / LATENCY_MEMORY_MS);
    this.latency += Math.min(1, alpha) * (took - this.latency);
    this.latencyAt = now;
  }

  snapshot(): InstanceSnapshot {
    return {
      address: this.address,
      zone: this.zone ?? null,
      weight: this.weight,
      state: this.state,
      activeCalls: this.activeCalls,
      ...this.counts,
      ejections: this.breaker.ejections,
      latency: this.latency,
      ...(this.error === undefined ? {} : { error: this.error }),
    };
  }
}
