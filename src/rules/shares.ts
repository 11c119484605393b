import { instanceAt } from './candidates';
import type { Instance } from './rule';
import { firstAbove } from './sorted';

/** Instances laid end to end on a line, each as long as its weight. */
export class Shares {
  readonly total: number;
  private readonly ends: number[];

  constructor(
    private readonly instances: readonly Instance[],
    weights: readonly number[] = instances.map((instance) => instance.weight),
  ) {
    let total = 0;
    this.ends = weights.map((weight) => (total += weight));
    this.total = total;
  }

  /** The instance that covers `offset`, which is from 0 up to `total`. */
  at(offset: number): Instance {
    // Rounding can put an offset on the very end.
    const index = Math.min(firstAbove(this.ends, offset), this.ends.length - 1);
    return instanceAt(this.instances, index);
  }
}
