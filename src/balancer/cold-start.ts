import type { Timer } from '../support/clock';
import type { Fleet } from './fleet';
import { isInZone } from './zones';

// How long the first instance up waits for the others, and how many are enough to spread a burst.
const GRACE_MS = 100;
const ENOUGH_INSTANCES = 32;
// Of `connectTimeout`: how long other zones wait for the caller's own.
const LOCAL_GRACE = 0.25;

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
    const { instances, selector, environment, settings } = this.fleet;
    if (!this.holding || instances.length === 0) return;
    const eligible = instances.filter(selector.eligible);
    const zone = settings.zonePolicy === 'prefer' ? settings.zone : undefined;
    const local = eligible.filter((instance) => zone === undefined || isInZone(instance, zone));
    const wanted = local.some(({ link }) => link === 'ready' || link === 'connecting')
      ? local
      : eligible;
    const ready = wanted.filter((instance) => instance.reachable).length;
    if (ready >= ENOUGH_INSTANCES || wanted.every(({ link }) => link !== 'connecting')) {
      this.release();
    } else if (eligible.some((instance) => instance.reachable)) {
      const grace = ready > 0 ? GRACE_MS : LOCAL_GRACE * settings.connectTimeout;
      this.timer ??= environment.clock
        .after(grace, () => {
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
