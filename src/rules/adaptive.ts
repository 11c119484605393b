/**
 * The default rule: the fewest calls in flight, in turn among equals, with a penalty on an instance
 * that is slow, silent or failing. A penalty needs real evidence, so a healthy fleet is served as
 * evenly as by round robin.
 */
import type { Instance, Rule, RuleCall, RuleContext } from './rule';

/** What the balancer measures beyond what it shows to a user's rule. */
export interface MeasuredInstance extends Instance {
  readonly backlog: { competing(pace: number): number };
  stall(now: number): number;
  /** From 0 to 1: how much this client reads answers in batches, because it is busy. */
  readonly batching: number;
  readonly slowness: { readonly excess: number; readonly certainty: number };
  readonly failures: { at(now: number): number };
  readonly applicationErrors: { at(now: number): number };
}

export interface MeasuredCall extends RuleCall {
  readonly pace: number;
  readonly fleetFailureRate: number;
}

interface Turn {
  /** Virtual time of its next turn. Each pick adds one over its weight. */
  due: number;
  /**
   * A random time within that turn, which orders equals. A fixed order would tie the methods of a
   * repeating sequence to their own instances, and move clients that start together in step.
   */
  place: number;
  lastPick: number;
  lastPickAt: number;
}

// Larger fleets are sampled, so that a pick costs the same at any size.
const SCAN_LIMIT = 16;
const SAMPLES = 8;
// Turns that a passed-over instance may catch up on, and the extra load that it may carry to do so.
// When answers are read in batches, calls in flight say little and would settle into uneven shares.
const CATCH_UP = 12;
const CATCH_UP_LOAD = 0.15;
const CATCH_UP_LOAD_IN_BATCHES = 1.5;
// Calls in flight overstate the wait on a server with spare workers, so slowness must weigh more.
const SLOWNESS_POWER = 3;
// In usual latencies. A short silence only tips the choice between instances of like load; that
// keeps calls out of a pause from its first moments. A long one multiplies the cost.
const BRIEF_STALL = 0.25;
const CALLS_PER_STALL = 2;
const NORMAL_STALL = 2;
// One failure is forgiven, and so is failing about as often as the rest of the fleet.
const NORMAL_FAILURE_RATE = 0.1;
const FLEET_FAILURE_FACTOR = 1.5;
const FAILURE_POWER = 60;
const MOSTLY_ERRORS = 0.5;
const FIRST_PROBE_ROUNDS = 2;
const PROBE_GAP_STEP_MS = 500;
const LONGEST_PROBE_GAP_MS = 4000;
// A quiet client waits longer, or its probes alone would make up its slowest calls.
const PICKS_PER_PROBE = 200;
const QUIET_GAP_FACTOR = 2.5;

export class AdaptiveRule implements Rule {
  private turns: Turn[] = [];
  private instances: readonly Instance[] = [];
  private lightestWeight = 1;
  private virtualTime = 0;
  private picks = 0;
  private cursor: number;
  private readonly sampled: MeasuredInstance[] = [];

  constructor(private readonly context: RuleContext) {
    this.cursor = Math.floor(context.random() * 2 ** 20);
  }

  update(instances: readonly Instance[]): void {
    const known = new Map(this.instances.map((instance, index) => [instance, this.turns[index]]));
    const now = this.context.clock.now();
    this.lightestWeight = instances.reduce(
      (least, { weight }) => Math.min(least, weight || least),
      Infinity,
    );
    this.instances = instances;
    this.turns = instances.map(
      (instance) =>
        known.get(instance) ?? {
          due: this.virtualTime,
          place: this.virtualTime + this.context.random() / this.relativeWeight(instance),
          lastPick: this.picks,
          lastPickAt: now,
        },
    );
  }

  choose(candidates: readonly MeasuredInstance[], call: MeasuredCall): Instance {
    const now = this.context.clock.now();
    const considered = candidates.length > SCAN_LIMIT ? this.sample(candidates) : candidates;
    let best = considered[0]!;
    let bestCost = Infinity;
    let bestPlace = Infinity;
    for (const instance of considered) {
      const turn = this.turns[instance.position]!;
      const cost = this.cost(instance, turn, considered, call, now);
      if (cost < bestCost || (cost === bestCost && turn.place < bestPlace)) {
        best = instance;
        bestCost = cost;
        bestPlace = turn.place;
      }
    }
    this.takeTurn(best, now);
    return best;
  }

  private cost(
    instance: MeasuredInstance,
    turn: Turn,
    peers: readonly MeasuredInstance[],
    call: MeasuredCall,
    now: number,
  ): number {
    const stall = instance.stall(now);
    const stalled = stall > NORMAL_STALL;
    const { excess, certainty } = instance.slowness;
    let load = this.load(instance, call);
    if ((excess > 0 || stalled) && this.probeIsDue(turn, certainty, stalled, load, now)) return 0;
    const behind = Math.min(1, Math.max(0, this.virtualTime - turn.due) / CATCH_UP);
    // Without the bound, callers would stay for good with whichever instance answered last.
    if (load > 0 && stall > BRIEF_STALL && behind < 1)
      load += CALLS_PER_STALL * (stall - BRIEF_STALL);
    if (instance.applicationErrors.at(now) > MOSTLY_ERRORS)
      load = this.erringLoad(load, peers, call, now);
    const normalRate = NORMAL_FAILURE_RATE + FLEET_FAILURE_FACTOR * call.fleetFailureRate;
    const failing = Math.max(0, instance.failures.at(now) - normalRate);
    const penalty = SLOWNESS_POWER * excess + FAILURE_POWER * failing;
    const credit = behind * (CATCH_UP_LOAD + CATCH_UP_LOAD_IN_BATCHES * instance.batching);
    const cost = ((load + 1) * Math.max(1, stall / NORMAL_STALL)) / (1 + credit);
    return penalty > 0 ? cost * Math.exp(penalty) : cost;
  }

  /** Only a call can show that it has recovered. The surer the verdict, the rarer the probe. */
  private probeIsDue(
    turn: Turn,
    certainty: number,
    stalled: boolean,
    load: number,
    now: number,
  ): boolean {
    const picks = this.picks - turn.lastPick;
    const rounds = picks / this.turns.length;
    if (rounds <= FIRST_PROBE_ROUNDS) return false;
    const waited = (now - turn.lastPickAt) / (picks < PICKS_PER_PROBE ? QUIET_GAP_FACTOR : 1);
    if (waited > LONGEST_PROBE_GAP_MS) return true;
    if (stalled || load > 0) return false;
    return waited > certainty * PROBE_GAP_STEP_MS || rounds > FIRST_PROBE_ROUNDS * 2 ** certainty;
  }

  /** Less than one call per unit of weight is no load, so light traffic follows the weights too. */
  private load(instance: MeasuredInstance, call: MeasuredCall): number {
    const load = instance.backlog.competing(call.pace) / this.relativeWeight(instance);
    return load < 1 ? 0 : load;
  }

  /** Instant errors leave an instance idle, so it counts as busy as any peer that does the work. */
  private erringLoad(
    own: number,
    peers: readonly MeasuredInstance[],
    call: MeasuredCall,
    now: number,
  ): number {
    let load = own;
    for (const peer of peers) {
      if (peer.applicationErrors.at(now) < MOSTLY_ERRORS / 2)
        load = Math.max(load, this.load(peer, call));
    }
    return load;
  }

  private relativeWeight({ weight }: Instance): number {
    return weight > 0 ? weight / this.lightestWeight : 1;
  }

  /** One candidate in rotation, so that none is overlooked, and the rest at random. */
  private sample(candidates: readonly MeasuredInstance[]): readonly MeasuredInstance[] {
    this.cursor = (this.cursor + 1) % candidates.length;
    this.sampled[0] = candidates[this.cursor]!;
    for (let index = 1; index < SAMPLES; index++) {
      this.sampled[index] = candidates[Math.floor(this.context.random() * candidates.length)]!;
    }
    return this.sampled;
  }

  private takeTurn(instance: Instance, now: number): void {
    const turn = this.turns[instance.position]!;
    const stride = 1 / this.relativeWeight(instance);
    this.virtualTime = Math.max(this.virtualTime, turn.due);
    turn.due = Math.max(turn.due, this.virtualTime - CATCH_UP) + stride;
    turn.place = turn.due + stride * this.context.random();
    turn.lastPick = ++this.picks;
    turn.lastPickAt = now;
  }
}
