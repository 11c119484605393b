import { loadavg } from 'node:os';
import type { Clock, Timer } from '../../support/clock';
import type { SettingsOf } from '../settings';
import { cpuMeters } from './cpu';
import type { CpuMeter } from './cpu';

export const SAMPLE_MS = 1000;
const LOOP_TICK_MS = 20;

export interface HostReadings {
  /** From 0 to 1. */
  readonly cpu: number;
  readonly load: number;
  readonly eventLoopDelay: number;
  /** Samples what these settings need, and nothing else. */
  watch(settings: SettingsOf<'system'>): void;
  close(): void;
}

/** Its timers never keep the process alive. */
export class HostSampler implements HostReadings {
  cpu = 0;
  load = 0;
  private hostTimer: Timer | undefined = undefined;
  private loopTimer: Timer | undefined = undefined;
  private tickDueAt = Infinity;
  private worstDelay = 0;
  private worstDelayAt = 0;

  constructor(
    private readonly clock: Clock,
    private readonly findMeters: () => CpuMeter[] = cpuMeters,
  ) {}

  /** Includes a delay that is still going on, and so has held up its own tick. */
  get eventLoopDelay(): number {
    return Math.max(this.worstDelay, this.clock.now() - this.tickDueAt);
  }

  watch({ maxCpu, maxLoad, maxEventLoopDelay }: SettingsOf<'system'>): void {
    this.close();
    if (maxCpu !== undefined) this.sampleHost(this.findMeters());
    else if (maxLoad !== undefined) this.sampleHost([]);
    if (maxEventLoopDelay !== undefined) this.sampleLoop(maxEventLoopDelay);
  }

  close(): void {
    this.hostTimer?.cancel();
    this.loopTimer?.cancel();
    this.tickDueAt = Infinity;
  }

  private sampleHost(meters: CpuMeter[], before: ReturnType<CpuMeter>[] = []): void {
    const times = meters.map((meter) => meter(this.clock.now()));
    const shares = times.flatMap((time, index) => {
      const last = before[index];
      if (!time || !last || time.available <= last.available) return [];
      return (time.used - last.used) / (time.available - last.available);
    });
    if (shares.length > 0) this.cpu = Math.min(1, Math.max(...shares));
    this.load = loadavg()[0] ?? 0;
    this.hostTimer = this.clock.after(SAMPLE_MS, () => this.sampleHost(meters, times)).unref();
  }

  /** The first tick is not measured: it would hold the rest of the program's start against it. */
  private sampleLoop(threshold: number, measured = false): void {
    const now = this.clock.now();
    const delay = Math.max(0, now - this.tickDueAt);
    if (delay > Math.min(this.worstDelay, threshold) || now - this.worstDelayAt >= SAMPLE_MS) {
      this.worstDelay = delay;
      this.worstDelayAt = now;
    }
    if (measured) this.tickDueAt = now + LOOP_TICK_MS;
    const tick = (): void => this.sampleLoop(threshold, true);
    this.loopTimer = this.clock.after(LOOP_TICK_MS, tick).unref();
  }
}
