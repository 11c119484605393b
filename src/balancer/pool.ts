import type { FleetInstance } from './instance';

export type Test = (instance: FleetInstance) => boolean;

/** The instances that pass `admits` and are in `state`, as a list and as a constant-time test. */
export class Pool {
  readonly members: readonly FleetInstance[];

  constructor(
    from: readonly FleetInstance[],
    readonly admits: Test,
    readonly state: 'ready' | 'ejected' = 'ready',
  ) {
    this.members = from.filter((instance) => instance.state === state && admits(instance));
  }

  narrow(test: Test): Pool {
    return new Pool(
      this.members,
      (instance) => this.admits(instance) && test(instance),
      this.state,
    );
  }

  orNone(): Pool | undefined {
    return this.members.length > 0 ? this : undefined;
  }
}
