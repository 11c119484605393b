import type { Clock } from '../support/clock';
import type { Environment } from '../support/environment';
import type { BreakerSnapshot } from '../support/snapshot';
import type { Guard } from './admission';
import { Breaker } from './breaker';
import type { BreakerRule } from './breaker';
import type { Named } from './identity';
import { Line } from './line';
import type { Owner } from './line';
import { RANK } from './order';
import type { BreakerSettings } from './settings';

/** One declared breaker. It outlives config updates. */
export class BreakerGuard implements Guard, Owner {
  readonly kind = 'breaker';
  readonly rank = RANK.breaker;
  readonly clock: Clock;
  readonly line: Line;
  admitted = 0;
  refused = 0;
  waiting = 0;
  private readonly breaker: Breaker;

  constructor(
    public declared: Named<BreakerSettings>,
    { clock, emit }: Environment,
  ) {
    this.clock = clock;
    this.breaker = new Breaker(this.rule, (state) =>
      emit({ type: 'breaker', name: this.name, state }),
    );
    this.line = new Line(this, this.breaker);
  }

  get name(): string {
    return this.declared.name;
  }

  lineFor(): Line {
    return this.line;
  }

  configure(declared: Named<BreakerSettings>): void {
    this.declared = declared;
    this.breaker.configure(this.rule, this.clock.now());
  }

  snapshot(): BreakerSnapshot {
    const { name, refused } = this;
    return { name, strategy: this.declared.settings.strategy, ...this.breaker.figures(), refused };
  }

  private get rule(): BreakerRule {
    return { ...this.declared.settings, namedMethods: this.declared.scope.split(',') };
  }
}
