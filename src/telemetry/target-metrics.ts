/** The series of one target under one meter provider, shared by all channels to that target. */
import type { Attributes, BatchObservableResult, Observable } from '@opentelemetry/api';
import type { BreakerSnapshot, InstanceSnapshot, Snapshot } from '../support/snapshot';
import type { Instruments } from './instruments';

/**
 * The API has no way to drop a series, and a cumulative SDK exports each one for good. So the only
 * bound on departed instances is a bound on the addresses that ever get series of their own.
 */
export const MAX_ADDRESSES = 1000;

const INSTANCE_STATES: readonly InstanceSnapshot['state'][] = [
  'connecting',
  'ready',
  'ejected',
  'unhealthy',
  'down',
];
const BREAKER_STATES: readonly BreakerSnapshot['state'][] = ['closed', 'open', 'halfOpen'];

export interface MeteredChannel {
  snapshot(): Snapshot;
  warn(message: string): void;
}

interface Level {
  readonly instrument: Observable;
  readonly attributes: Attributes;
  value: number;
}

export class TargetMetrics {
  readonly channels = new Set<MeteredChannel>();
  readonly attributes: Attributes;
  private readonly addresses = new Map<string, Attributes>();
  private overflow: Attributes | undefined = undefined;
  private readonly levels = new Map<string, Level>();

  constructor(
    readonly target: string,
    readonly instruments: Instruments,
  ) {
    this.attributes = { 'grpc.target': target };
  }

  /** An attempt that reached no instance is counted under the target alone. */
  instance(address: string | undefined): Attributes {
    if (address === undefined) return this.attributes;
    let attributes = this.addresses.get(address);
    if (attributes) return attributes;
    if (this.addresses.size >= MAX_ADDRESSES) return (this.overflow ??= this.startOverflow());
    this.addresses.set(address, (attributes = this.startSeries(address)));
    return attributes;
  }

  named(kind: 'limit' | 'breaker', name: string): Attributes {
    return { ...this.attributes, [`ribbon.${kind}`]: name };
  }

  /** Levels are read from snapshots when the SDK collects, so they cost a call nothing. */
  collect(result: BatchObservableResult): void {
    const vanished = new Set(this.levels.keys());
    for (const level of this.levels.values()) level.value = 0;
    for (const channel of this.channels) {
      this.read(channel.snapshot(), (name, attributes, value) => {
        const key = name + JSON.stringify(attributes);
        const instrument = this.instruments.levels[name];
        const level = this.levels.get(key) ?? { instrument, attributes, value: 0 };
        level.value += value;
        this.levels.set(key, level);
        vanished.delete(key);
      });
    }
    // What has vanished is reported once more, as 0, or the SDK would repeat its last value.
    for (const { instrument, attributes, value } of this.levels.values()) {
      result.observe(instrument, value, attributes);
    }
    for (const key of vanished) this.levels.delete(key);
  }

  private read(
    { instances, limits, breakers }: Snapshot,
    add: (level: keyof Instruments['levels'], attributes: Attributes, value: number) => void,
  ): void {
    this.instruments.retriesDenied.add(0, this.attributes);
    for (const { address, activeCalls } of instances) {
      add('activeCalls', this.instance(address), activeCalls);
    }
    for (const state of INSTANCE_STATES) {
      const { length } = instances.filter((instance) => instance.state === state);
      add('instances', { ...this.attributes, 'ribbon.state': state }, length);
    }
    for (const { name, waiting } of limits) {
      const attributes = this.named('limit', name);
      this.instruments.limitRefusals.add(0, attributes);
      add('limitWaiting', attributes, waiting);
    }
    for (const breaker of breakers) {
      const attributes = this.named('breaker', breaker.name);
      this.instruments.breakerRefusals.add(0, attributes);
      for (const state of BREAKER_STATES) {
        add('breakerState', { ...attributes, 'ribbon.state': state }, +(breaker.state === state));
      }
    }
  }

  /** Counters start at 0, because `rate()` cannot see the step that creates a series. */
  private startSeries(address: string): Attributes {
    const attributes = { ...this.attributes, 'ribbon.instance': address };
    const { connectTimeouts, readTimeouts, hedges, ejections, retries } = this.instruments;
    for (const counter of [connectTimeouts, readTimeouts, hedges, ejections]) {
      counter.add(0, attributes);
    }
    for (const kind of ['same_instance', 'next_server']) {
      retries.add(0, { ...attributes, 'ribbon.attempt.kind': kind });
    }
    return attributes;
  }

  private startOverflow(): Attributes {
    const [channel] = this.channels;
    channel?.warn(
      `Metrics for ${this.target} have series for ${MAX_ADDRESSES} addresses; ` +
        'further instances are counted together as ribbon.instance="other"',
    );
    return this.startSeries('other');
  }
}
