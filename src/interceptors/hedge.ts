import { isStandardHedge } from '../config/policy';
import type { HedgePolicy } from '../config/policy';
import type { Timer } from '../support/clock';
import type { Attempt } from './attempt';
import type { HedgeTiming } from './hedge-timing';
import type { Transport } from './transport';

export interface HedgeOwner {
  readonly transport: Transport;
  /** The attempts in flight, oldest first. */
  readonly active: readonly Attempt[];
  /** Whether a hedge has somewhere to go and is allowed, its own budget aside. */
  mayHedge(): boolean;
  hedge(): void;
}

// In usual latencies: an instance silent for this long is unlikely to be merely slow.
const URGENT_STALL = 3;
// A fleet that fails this share of its attempts has enough extra load from retries.
const FAILING_FLEET = 0.25;

/** Adds attempts to one call while its first is slow. */
export class Hedger {
  private attempts = 1;
  private refusals = 0;
  private timer: Timer | undefined = undefined;
  private readonly delay: number;
  private readonly startedAt: number;

  constructor(
    private readonly owner: HedgeOwner,
    private readonly policy: HedgePolicy,
    private readonly timing: HedgeTiming,
    timeLimit: number,
  ) {
    this.startedAt = owner.transport.environment.clock.now();
    this.delay = timing.admit(policy, timeLimit);
  }

  /** Starts the wait anew. It counts from a send, so that connecting does not look like slowness. */
  attemptSent(): void {
    if (this.attempts < this.policy.maxAttempts) this.wait(this.delay);
  }

  /** The call has its answer. */
  answered(): void {
    this.stop();
    this.timing.record(this.policy, this.owner.transport.environment.clock.now() - this.startedAt);
  }

  stop(): void {
    this.timer?.cancel();
  }

  private wait(delay: number): void {
    this.stop();
    this.timer = this.owner.transport.environment.clock.after(delay, () => this.fire());
  }

  /** The standard `hedgingPolicy` has no budget, and leaves this to `retryThrottling`. */
  private fleetIsFailing(): boolean {
    const failureRate = this.owner.transport.fleet?.baseline.failureRate ?? 0;
    return !isStandardHedge(this.policy) && failureRate > FAILING_FLEET;
  }

  private fire(): void {
    const { owner } = this;
    const [slow] = owner.active;
    if (!slow) return;
    const stall = slow.instance?.stall(owner.transport.environment.clock.now()) ?? 0;
    const silent = stall > URGENT_STALL;
    const urgent = silent || this.refusals > 0;
    const worthwhile = silent || !this.fleetIsFailing();
    if (worthwhile && owner.mayHedge() && this.timing.spend(this.policy, urgent)) {
      this.attempts++;
      owner.hedge();
    } else {
      // A call that is still waiting later has the better claim to the budget.
      this.wait(Math.max(1, this.delay) * 2 ** this.refusals++);
    }
  }
}
