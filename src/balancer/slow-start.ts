import type { Clock } from '../support/clock';
import type { FleetInstance } from './instance';

const FIRST_SHARE = 0.1;

/**
 * Ramps up a new instance's share under any rule, by making it sit out some picks after each call.
 * Lowering its weight would not do: several rules ignore weights, and an idle instance wins on load.
 */
export class SlowStart {
  private readonly warming = new Map<FleetInstance, { since: number; restsUntilPick: number }>();
  private picks = 0;

  constructor(private readonly clock: Clock) {}

  get active(): boolean {
    return this.warming.size > 0;
  }

  begin(instance: FleetInstance): void {
    this.warming.set(instance, { since: this.clock.now(), restsUntilPick: 0 });
  }

  forget(instance: FleetInstance): void {
    this.warming.delete(instance);
  }

  isResting(instance: FleetInstance): boolean {
    return (this.warming.get(instance)?.restsUntilPick ?? 0) > this.picks;
  }

  picked(instance: FleetInstance, candidates: readonly FleetInstance[], duration: number): void {
    this.picks++;
    const ramp = this.warming.get(instance);
    if (!ramp) return;
    const elapsed = this.clock.now() - ramp.since;
    if (elapsed >= duration) return this.forget(instance);
    const round = candidates.reduce((sum, { weight }) => sum + weight, 0) / instance.weight;
    const share = Math.max(FIRST_SHARE, elapsed / duration);
    // The rule itself takes about one more round to come back to it.
    ramp.restsUntilPick = this.picks + round / share - round;
  }
}
