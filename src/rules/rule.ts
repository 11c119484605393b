import type { CallKey } from '../support/call-key';
import type { Clock, Random } from '../support/clock';

/**
 * - `connecting`: dialling for the first time, or again after losing a good connection
 * - `ready`: connected and healthy
 * - `ejected`: connected, but its breaker is open
 * - `unhealthy`: connected, but its health service says it is not serving
 * - `down`: the last dial failed
 */
export type InstanceState = 'connecting' | 'ready' | 'ejected' | 'unhealthy' | 'down';

/** One server as a rule sees it. The same object stands for it for as long as it is listed. */
export interface Instance {
  readonly address: string;
  /** Its share under the weighted rules; 1 unless the list gives one. */
  readonly weight: number;
  readonly zone: string | undefined;
  /** Its index in the server list. */
  readonly position: number;
  readonly state: InstanceState;
  /** Calls in flight, streams included. A pick counts at once. */
  readonly activeCalls: number;
  /** Decaying mean of its unary calls, in milliseconds; 0 before the first. Failures only raise it. */
  readonly latency: number;
  /** Decaying share of its attempts that failed, from 0 to 1. */
  readonly failureRate: number;
}

/** The call that an instance is chosen for. */
export interface RuleCall {
  /** The call's value for a key, if it has one. */
  key(key: CallKey): string | undefined;
  /** The peer of the server call that this call was made for, as `host:port`. */
  parentPeer(): string | undefined;
  /** Whether `instance` would be a candidate if it were ready. */
  considers(instance: Instance): boolean;
  /** Whether `instance` is among the candidates, in constant time. */
  allows(instance: Instance): boolean;
  /** Whether `instance` is considered, but still connecting. */
  awaits(instance: Instance): boolean;
}

/** Chooses an instance per attempt. Health, zones and earlier attempts are dealt with before it. */
export interface Rule {
  /**
   * `candidates` is never empty, is in list order and holds no weight of 0. Return one of them, or
   * an instance that `call.awaits`, to make the call wait for it. The same array comes again until
   * something changes, so work on it can be cached by identity.
   */
  choose(candidates: readonly Instance[], call: RuleCall): Instance;
  /** Gets the whole list, usable or not, before the first pick and after each change to it. */
  update?(instances: readonly Instance[]): void;
  /** The key that it reads. A `field` can be read only if it is declared here. */
  readonly key?: CallKey;
  /**
   * It ties calls to instances, so `slowStart` and a spill from the zone must not scatter them.
   * Default false.
   */
  readonly sticky?: boolean;
  /**
   * The value by which a sticky rule ties this call, or undefined to leave it free. The default is
   * the value of `key`; with neither, all calls are tied together.
   */
  readonly affinity?: (call: RuleCall) => string | undefined;
  /** Milliseconds that a call may wait when every instance is down. Default 0. */
  readonly patience?: number;
}

export interface RuleContext {
  readonly clock: Clock;
  readonly random: Random;
  /** The caller's zone, unless none is set or `zonePolicy` is `ignore`. */
  readonly zone: string | undefined;
}

/** Makes a rule of your own, once per channel. `options` are the keys beside `name` in the config. */
export type RuleFactory = (
  options: Readonly<Record<string, unknown>>,
  context: RuleContext,
) => Rule;
