import type { Instance } from './rule';

/** The instance at an index that the caller knows to be in range. */
export function instanceAt(instances: readonly Instance[], index: number): Instance {
  const instance = instances[index];
  if (!instance) throw new RangeError(`No instance at ${index} of ${instances.length}`);
  return instance;
}

/** What a rule has worked out for each array of candidates. It is freed with the array. */
export class PerCandidates<Value> {
  private readonly values = new WeakMap<readonly Instance[], Value>();

  constructor(private readonly compute: (candidates: readonly Instance[]) => Value) {}

  get(candidates: readonly Instance[]): Value {
    return this.values.get(candidates) ?? this.renew(candidates);
  }

  renew(candidates: readonly Instance[]): Value {
    const value = this.compute(candidates);
    this.values.set(candidates, value);
    return value;
  }
}
