import type { Timer } from '../support/clock';
import type { Environment } from '../support/environment';

export interface InstanceBreakerSettings {
  readonly failures: number;
  readonly baseEjection: number;
  readonly maxEjection: number;
}

export interface BreakerOwner {
  readonly environment: Environment;
  readonly breakerSettings: InstanceBreakerSettings;
  mayEject(): boolean;
  instanceChanged(): void;
}

/**
 * Ribbon's per-instance breaker: failures in a row eject an instance, for a time that doubles with
 * each failed probe. Calls that were already in flight do not lengthen it.
 */
export class InstanceBreaker {
  ejections = 0;
  /** `probation` admits one probe, and is `open` again while that is in flight. */
  private state: 'closed' | 'open' | 'probation' = 'closed';
  private failures = 0;
  private failedProbes = 0;
  private probe: object | undefined = undefined;
  private timer: Timer | undefined = undefined;

  constructor(
    private readonly address: string,
    private readonly owner: BreakerOwner,
  ) {}

  get isOpen(): boolean {
    return this.state === 'open';
  }

  get isTripped(): boolean {
    return this.state !== 'closed';
  }

  began(attempt: object): void {
    if (this.state !== 'probation') return;
    this.probe = attempt;
    // A probe that never ends makes room for another.
    this.openFor(this.owner.breakerSettings.baseEjection);
  }

  succeeded(attempt: object): void {
    if (this.state === 'closed') this.failures = 0;
    else if (attempt === this.probe || this.state === 'probation') this.restore();
  }

  failed(attempt: object): void {
    this.failures++;
    if (attempt === this.probe) {
      this.failedProbes++;
      this.eject();
    } else if (this.state === 'closed' && this.failures >= this.owner.breakerSettings.failures) {
      if (this.owner.mayEject()) this.eject();
    }
  }

  /** The attempt ended without showing anything. */
  withdrew(attempt: object): void {
    if (attempt === this.probe) this.enter('probation');
  }

  /** Cuts an ejection short: the next attempt is the probe. */
  reprieve(): void {
    if (this.state === 'closed') this.failures = 0;
    else this.enter('probation');
  }

  restore(): void {
    this.failures = this.failedProbes = 0;
    this.enter('closed');
    this.owner.environment.emit({ type: 'restored', address: this.address });
  }

  dispose(): void {
    this.timer?.cancel();
  }

  private eject(): void {
    const { baseEjection, maxEjection } = this.owner.breakerSettings;
    const duration = Math.min(baseEjection * 2 ** this.failedProbes, maxEjection);
    const { address, failures } = this;
    this.ejections++;
    this.probe = undefined;
    this.owner.environment.emit({ type: 'ejected', address, failures, duration });
    this.openFor(duration);
  }

  private openFor(duration: number): void {
    this.timer?.cancel();
    this.timer = this.owner.environment.clock
      .after(duration, () => this.enter('probation'))
      .unref();
    this.state = 'open';
    this.owner.instanceChanged();
  }

  private enter(state: 'closed' | 'probation'): void {
    this.timer?.cancel();
    this.probe = undefined;
    this.state = state;
    this.owner.instanceChanged();
  }
}
