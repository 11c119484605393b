import { Metadata, status } from '@grpc/grpc-js';
import type { Timer } from '../support/clock';
import { PickResultType } from '../support/grpc-internals';
import type { PickArgs, Picker, PickResult } from '../support/grpc-internals';
import { metadataFault } from '../support/headers';
import { SLOWEST_PACE } from './baseline';
import type { Fleet } from './fleet';
import type { FleetInstance } from './instance';
import type { Selection } from './selector';
import { ticketOf } from './ticket';

export interface PickerOwner {
  /** Calls are held for a moment, so that a cold burst does not all go to the first instance up. */
  readonly holding: boolean;
  /** Why no instance can be reached. Undefined while one may yet connect. */
  readonly outage: string | undefined;
  resultFor(instance: FleetInstance): PickResult;
  /** Has grpc-js pick again for every queued call. */
  repick(): void;
}

const NO_SUBCHANNEL = { subchannel: null, onCallStarted: null, onCallEnded: null };
const QUEUE: PickResult = { ...NO_SUBCHANNEL, pickResultType: PickResultType.QUEUE, status: null };
const PATIENCE_STEP_MS = 25;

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
  readonly pace = SLOWEST_PACE;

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

  constructor(
    private readonly fleet: Fleet,
    private readonly owner: PickerOwner,
  ) {}

  pick({ metadata, extraPickInfo }: PickArgs): PickResult {
    const ticket = ticketOf(metadata);
    const fault = ticket ? ticket.fault : metadataFault(metadata);
    if (fault) return refusal(status.INTERNAL, fault, true);

    const instance = this.owner.holding
      ? undefined
      : this.fleet.selector.select(ticket ?? new PlainSelection(metadata));
    if (instance?.reachable) {
      ticket?.picked(instance);
      return this.owner.resultFor(instance);
    }
    this.hasQueued = true;
    ticket?.queued();
    const { outage } = this.owner;
    // grpc-js makes `extraPickInfo` once per call, so it identifies the call across picks.
    return outage === undefined || this.isPatient(extraPickInfo)
      ? QUEUE
      : refusal(status.UNAVAILABLE, outage);
  }

  dispose(): void {
    this.patienceTimer?.cancel();
  }

  private isPatient(call: object): boolean {
    const { patience } = this.fleet.selector.rule;
    if (!patience) return false;
    const { clock } = this.fleet.environment;
    const since = this.waitingSince.get(call) ?? clock.now();
    this.waitingSince.set(call, since);
    const left = since + patience - clock.now();
    if (left <= 0) return false;
    // Queued calls are picked oldest first, so the first to ask has the least time left.
    this.patienceTimer ??= clock
      .after(Math.max(left, PATIENCE_STEP_MS), () => {
        this.patienceTimer = undefined;
        this.owner.repick();
      })
      .unref();
    return true;
  }
}
