import { Metadata, status } from '@grpc/grpc-js';
import type { Timer } from '../support/clock';
import { PickResultType } from '../support/grpc-internals';
import type { PickArgs, Picker, PickResult } from '../support/grpc-internals';
import { metadataFault } from '../support/headers';
import { SLOWEST_UNARY_PACE } from './baseline';
import type { Fleet } from './fleet';
import type { FleetInstance } from './instance';
import type { Link } from './link';
import type { Selection } from './selector';
import { ticketOf } from './ticket';

export interface PickerOwner {
  /** Calls are held for a moment, so that a cold burst does not all go to the first instance up. */
  readonly holding: boolean;
  /** Why no instance can be reached. Undefined while one may yet connect. */
  readonly outage: string | undefined;
  linkTo(instance: FleetInstance): Link;
  /** Has grpc-js pick again for every queued call. */
  repick(): void;
}

const NO_SUBCHANNEL = { subchannel: null, onCallStarted: null, onCallEnded: null };
const QUEUE: PickResult = { ...NO_SUBCHANNEL, pickResultType: PickResultType.QUEUE, status: null };
const PATIENCE_STEP_MS = 25;
/** Of `connectTimeout`. A call must move on from a mute instance before its own wait runs out. */
const AFFINITY_WAIT = 0.8;

export function refusal(code: status, details: string, final = false): PickResult {
  return {
    ...NO_SUBCHANNEL,
    // A `waitForReady` call sits out a transient failure, but not a drop.
    pickResultType: final ? PickResultType.DROP : PickResultType.TRANSIENT_FAILURE,
    status: { code, details, metadata: new Metadata() },
  };
}

/** A call on a plain channel, which has no attempt to speak for it. */
class PlainSelection implements Selection {
  readonly pinned = undefined;
  readonly tried = [];
  readonly pace = SLOWEST_UNARY_PACE;

  constructor(readonly metadata: Metadata) {}

  request(): undefined {}

  parentPeer(): undefined {}
}

/** Answers grpc-js's question, "where does this attempt go?", from the live state of the fleet. */
export class RibbonPicker implements Picker {
  /** Some call may be in grpc-js's queue, which moves only when a picker is published. */
  hasQueued = false;
  private readonly waitingSince = new WeakMap<object, number>();
  private patienceTimer: Timer | undefined = undefined;
  private repickAt = Infinity;

  constructor(
    private readonly fleet: Fleet,
    private readonly owner: PickerOwner,
  ) {}

  pick({ metadata, extraPickInfo }: PickArgs): PickResult {
    const ticket = ticketOf(metadata);
    const fault = ticket ? ticket.fault : metadataFault(metadata);
    if (fault) return refusal(status.INTERNAL, fault, true);

    // grpc-js makes `extraPickInfo` once per call, so it identifies the call across picks.
    const instance = this.select(ticket ?? new PlainSelection(metadata), extraPickInfo);
    if (instance?.reachable) {
      const link = this.owner.linkTo(instance);
      if (ticket) ticket.picked(instance);
      else link.reserve();
      return link.pickResult;
    }
    this.hasQueued = true;
    ticket?.queued();
    this.waitedSince(extraPickInfo);
    const { outage } = this.owner;
    return outage === undefined || this.isPatient(extraPickInfo, this.fleet.selector.rule.patience)
      ? QUEUE
      : refusal(status.UNAVAILABLE, outage);
  }

  dispose(): void {
    this.patienceTimer?.cancel();
  }

  private select(selection: Selection, call: object): FleetInstance | undefined {
    if (this.owner.holding) return undefined;
    const { selector, settings } = this.fleet;
    const instance = selector.select(selection);
    if (instance?.state !== 'connecting') return instance;
    const waits = this.isPatient(call, AFFINITY_WAIT * settings.connectTimeout);
    return waits ? instance : selector.select(selection, false);
  }

  private waitedSince(call: object): number {
    const since = this.waitingSince.get(call) ?? this.fleet.environment.clock.now();
    this.waitingSince.set(call, since);
    return since;
  }

  private isPatient(call: object, patience = 0): boolean {
    const { clock } = this.fleet.environment;
    const now = clock.now();
    const until = this.waitedSince(call) + patience;
    if (until <= now) return false;
    const repickAt = Math.max(until, now + PATIENCE_STEP_MS);
    if (repickAt >= this.repickAt) return true;
    this.repickAt = repickAt;
    this.patienceTimer?.cancel();
    this.patienceTimer = clock
      .after(repickAt - now, () => {
        this.repickAt = Infinity;
        this.owner.repick();
      })
      .unref();
    return true;
  }
}
