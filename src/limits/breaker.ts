import type { BreakerSnapshot } from '../support/snapshot';
import type { Counter, Outcome, Release, Route } from './counter';
import { Ring } from './ring';
import type { BreakerSettings } from './settings';

type State = BreakerSnapshot['state'];

export interface BreakerRule extends BreakerSettings {
  /** The methods that its entry names one by one. */
  readonly namedMethods: readonly string[];
}

/** Sentinel's circuit breaker, except that only a probe decides the half-open state. */
export class Breaker implements Counter<BreakerRule> {
  private state: State = 'closed';
  private ended!: Ring;
  private bad!: Ring;
  /** When it opened, or when its latest probe left. */
  private blockedAt = -Infinity;
  /** Goes up with each change of state, so that a probe of an earlier round decides nothing. */
  private era = 0;

  constructor(
    private rule: BreakerRule,
    private readonly changed: (state: State) => void,
  ) {
    this.clear();
  }

  configure(rule: BreakerRule, now: number): void {
    const [ended, bad] = [this.ended.total(now), this.bad.total(now)];
    this.rule = rule;
    this.clear();
    this.ended.add(now, ended);
    this.bad.add(now, bad);
  }

  delay(now: number, ahead: number): number {
    if (this.state === 'closed') return 0;
    const left = Math.max(0, this.blockedAt + this.rule.openFor - now);
    return left === 0 && ahead > 0 ? this.rule.openFor : left;
  }

  take(startedAt: number, route: Route): Release | undefined {
    if (!this.judges(route)) return undefined;
    const isProbe = this.state !== 'closed';
    if (isProbe) this.blockedAt = startedAt;
    if (this.state === 'open') this.become('halfOpen');
    const era = this.era;
    return (outcome, now) => {
      const bad = this.isBad(outcome, now - startedAt);
      if (isProbe && era === this.era) this.probed(outcome, bad, startedAt, now);
      else if (this.state === 'closed' && (bad || outcome !== 'cancelled')) this.count(bad, now);
    };
  }

  explain(): string {
    if (this.state === 'halfOpen') return 'it is half open, and waits for the result of its probe';
    const cause = this.rule.strategy === 'slowRatio' ? 'were slow' : 'failed';
    return `it is open because too many calls ${cause}`;
  }

  figures(): { state: State } {
    return { state: this.state };
  }

  /** A stream may be meant to last, so it is timed only by an entry that names its method. */
  private judges({ unary, method }: Route): boolean {
    return unary || this.rule.strategy !== 'slowRatio' || this.rule.namedMethods.includes(method);
  }

  private isBad(outcome: Outcome, duration: number): boolean {
    const { slowCall } = this.rule;
    if (slowCall !== undefined) return duration > slowCall;
    return outcome === 'failed' || outcome === 'timedOut';
  }

  private probed(outcome: Outcome, bad: boolean, startedAt: number, now: number): void {
    if (outcome === 'cancelled') {
      if (this.blockedAt === startedAt) this.blockedAt = -Infinity;
    } else if (bad) {
      this.open(now);
    } else {
      this.clear();
      this.become('closed');
    }
  }

  private count(isBad: boolean, now: number): void {
    this.ended.add(now, 1);
    if (isBad) this.bad.add(now, 1);
    const { strategy, threshold, minCalls } = this.rule;
    const ended = this.ended.total(now);
    const bad = this.bad.total(now);
    if (ended < minCalls) return;
    const figure = strategy === 'errorCount' ? bad : bad / ended;
    // As in Sentinel, a slow ratio of 1 means "all of them".
    if (figure > threshold || (strategy === 'slowRatio' && figure === 1)) this.open(now);
  }

  private open(now: number): void {
    this.blockedAt = now;
    this.become('open');
  }

  private clear(): void {
    this.ended = new Ring(this.rule.window, 1);
    this.bad = new Ring(this.rule.window, 1);
  }

  private become(state: State): void {
    this.state = state;
    this.era++;
    this.changed(state);
  }
}
