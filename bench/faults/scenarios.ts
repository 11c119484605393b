import type { Fault } from './model';

/** The fleet and load that the scenarios start from. Times are milliseconds. */
export interface Shape {
  instances: number;
  workers: number;
  serviceTime: number;
  /** Of the logarithm of the service time. */
  sigma: number;
  rate: number;
  deadline: number;
  warmUp: number;
  duration: number;
  seed: number;
}

export const STANDARD: Shape = {
  instances: 8,
  workers: 4,
  serviceTime: 20,
  sigma: 0.5,
  rate: 800,
  deadline: 1000,
  warmUp: 1500,
  duration: 5000,
  seed: 1,
};

export interface Scenario {
  workers: number[];
  rate: number;
  /** The rate before the fault, where it differs. */
  warmUpRate?: number;
  /** By instance; it begins when the warm-up ends. */
  faults: Fault[];
  /** The first instance's process is killed when the warm-up ends. */
  kill?: boolean;
}

/** The faults that the headline figure averages over. */
export const FAULT_SET = ['mixed-size', 'one-slow', 'pauses', 'hang', 'fail-fast', 'kill'];

export function scenariosOf(shape: Shape): Record<string, Scenario> {
  const { instances, serviceTime, rate } = shape;
  const healthy = { workers: Array<number>(instances).fill(shape.workers), rate, faults: [] };
  const all = (fault: Fault) => ({ ...healthy, faults: Array<Fault>(instances).fill(fault) });
  const perWorker = 1000 / serviceTime;
  const mixed = { ...healthy, workers: [10, 10, 5] };
  return {
    healthy,
    'mixed-size': { ...mixed, rate: 14 * perWorker },
    'one-slow': { ...healthy, faults: [{ slowdown: 10 }] },
    pauses: all({ pauses: { length: 200, every: 3000 } }),
    hang: { ...healthy, faults: [{ hang: true }] },
    'fail-fast': { ...healthy, faults: [{ failing: 1 }] },
    kill: { ...healthy, kill: true },
    'one-3x-slow': { ...healthy, faults: [{ slowdown: 3 }] },
    flaky: { ...healthy, faults: [{ failing: 0.3 }] },
    brownout: all({ failing: 0.6 }),
    'all-slower': { ...all({ slowdown: 4 }), workers: healthy.workers.map((count) => count * 4) },
    overload: {
      workers: [2, 2, 2, 2, 2],
      warmUpRate: 5 * perWorker,
      rate: 15 * perWorker,
      faults: [],
    },
    saturating: { ...mixed, rate: 14.7 * perWorker },
  };
}

export interface Outcome {
  /** One per measured call. A failed call counts as the whole deadline. */
  latencies: number[];
  succeeded: number;
  attempts: number;
}
