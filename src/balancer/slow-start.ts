import type { Clock } from '../support/clock';
import type { FleetInstance } from './instance';

const FIRST_SHARE = 0.1;
/** An instance this near the warmest of its peers has nobody to leave its calls to. */
const AS_WARM = 0.9;
/** Rounds that an instance may make up for, since a rule does not take it the moment it is free. */
const CATCH_UP = 4;
const COUNTS_PER_RAMP = 100;

interface Ramp {
  readonly since: number;
  /** The pick at which its latest turn fell due. */
  turn: number;
}

/** How far up their ramps some candidates are. */
interface Warmth {
  readonly countedAt: number;
  readonly warmest: number;
  /** The sum of their weights, each scaled by its ramp. */
  readonly weight: number;
}

/**
 * Ramps up a new instance's share under any rule, by making it sit out some picks after each call.
 * Lowering its weight would not do: several rules ignore weights, and an idle instance wins on load.
 */
export class SlowStart {
  private readonly ramps = new Map<FleetInstance, Ramp>();
  private warmths = new WeakMap<readonly FleetInstance[], Warmth>();
  private picks = 0;

  constructor(private readonly clock: Clock) {}

  get active(): boolean {
    return this.ramps.size > 0;
  }

  begin(instance: FleetInstance): void {
    this.ramps.set(instance, { since: this.clock.now(), turn: -Infinity });
    this.warmths = new WeakMap();
  }

  forget(instance: FleetInstance): void {
    this.ramps.delete(instance);
  }

  /** Holds one pick among `candidates` to a ramp of `duration` milliseconds. */
  pace(candidates: readonly FleetInstance[], duration: number): Pace {
    const now = this.clock.now();
    const shareOf = (ramp: Ramp | undefined): number =>
      !ramp || now - ramp.since >= duration
        ? 1
        : Math.max(FIRST_SHARE, (now - ramp.since) / duration);
    let warmth = this.warmths.get(candidates);
    if (!warmth || now - warmth.countedAt > duration / COUNTS_PER_RAMP) {
      warmth = this.count(candidates, shareOf, now);
    }
    const { warmest, weight } = warmth;
    const picksPerTurn = (instance: FleetInstance, ramp: Ramp): number => {
      const share = shareOf(ramp);
      return share > AS_WARM * warmest ? 0 : weight / (share * instance.weight);
    };
    return {
      isResting: (instance) => {
        const ramp = this.ramps.get(instance);
        return ramp !== undefined && this.picks < ramp.turn + picksPerTurn(instance, ramp);
      },
      picked: (instance) => {
        const pick = this.picks++;
        const ramp = this.ramps.get(instance);
        if (!ramp) return;
        const due = ramp.turn + picksPerTurn(instance, ramp);
        ramp.turn = Math.min(pick, Math.max(due, pick - (CATCH_UP * weight) / instance.weight));
      },
    };
  }

  private count(
    candidates: readonly FleetInstance[],
    shareOf: (ramp: Ramp | undefined) => number,
    now: number,
  ): Warmth {
    const warmth = { countedAt: now, warmest: 0, weight: 0 };
    for (const instance of candidates) {
      const share = shareOf(this.ramps.get(instance));
      warmth.warmest = Math.max(warmth.warmest, share);
      warmth.weight += share * instance.weight;
    }
    for (const [instance, ramp] of this.ramps) if (shareOf(ramp) === 1) this.forget(instance);
    this.warmths.set(candidates, warmth);
    return warmth;
  }
}

export interface Pace {
  isResting(instance: FleetInstance): boolean;
  picked(instance: FleetInstance): void;
}
