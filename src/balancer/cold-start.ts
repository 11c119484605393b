import type { Timer } from '../support/clock';
import type { Fleet } from './fleet';

// How long the first instance up waits for the others, and how many are enough to spread a burst.
const GRACE_MS = 100;
const ENOUGH_INSTANCES = 32;

/** Holds the first calls of a channel until enough instances have connected to share them. */
export class ColdStart {
  holding = true;
  private timer: Timer | undefined = undefined;

  constructor(
    private readonly fleet: Fleet,
    private readonly onRelease: () => void,
  ) {}

  /** To be called whenever an instance changes. */
  review(): void {
    const { instances, selector, environment } = this.fleet;
    if (!this.holding || instances.length === 0) return;
    const eligible = instances.filter(selector.eligible);
    const ready = eligible.filter((instance) => instance.reachable).length;
    if (ready >= ENOUGH_INSTANCES || eligible.every(({ link }) => link !== 'connecting')) {
      this.release();
    } else if (ready > 0) {
      this.timer ??= environment.clock
        .after(GRACE_MS, () => {
          this.release();
          this.onRelease();
        })
        .unref();
    }
  }

  release(): void {
    this.holding = false;
    this.timer?.cancel();
  }
}
