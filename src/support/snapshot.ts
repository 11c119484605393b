/** One instance, as `snapshot()` reports it. Counts run from when it was listed. */
export interface InstanceSnapshot {
  address: string;
  zone: string | null;
  weight: number;
  state: 'connecting' | 'ready' | 'ejected' | 'unhealthy' | 'down';
  /** Attempts in flight. */
  activeCalls: number;
  /** Attempts sent to it. */
  calls: number;
  /** Attempts that counted against it, read timeouts included. */
  failures: number;
  readTimeouts: number;
  connectTimeouts: number;
  ejections: number;
  /** Decaying mean of its unary calls, in milliseconds; 0 before the first. */
  latency: number;
  /** Why it is `down` or `unhealthy`. */
  error?: string;
}

export interface LimitSnapshot {
  name: string;
  type: string;
  admitted: number;
  refused: number;
  /** Calls in its queue now. */
  waiting: number;
  /** Figures that only some types have. */
  [figure: string]: string | number | boolean;
}

export interface BreakerSnapshot {
  name: string;
  strategy: string;
  state: 'closed' | 'open' | 'halfOpen';
  refused: number;
}

/** What a channel is doing, as plain JSON. */
export interface Snapshot {
  /** Null over a balancer that is not ours. */
  rule: string | null;
  instances: InstanceSnapshot[];
  limits: LimitSnapshot[];
  breakers: BreakerSnapshot[];
}
