import { createNoopMeter, metrics } from '@opentelemetry/api';
import type { Meter, MeterProvider } from '@opentelemetry/api';
import { SCOPE, VERSION } from './attributes';
import { createInstruments } from './instruments';
import { TargetMetrics } from './target-metrics';
import type { MeteredChannel } from './target-metrics';

type TargetLookup = (target: string) => TargetMetrics;

const lookups = new WeakMap<MeterProvider, TargetLookup>();

/** Finds a channel's metrics anew for each use, since an SDK may be registered at any time. */
export class MetricsSource {
  private provider: MeterProvider | undefined = undefined;
  private found: TargetMetrics | undefined = undefined;
  private closed = false;

  constructor(
    private readonly given: MeterProvider | undefined,
    private readonly target: string,
    private readonly channel: MeteredChannel,
  ) {
    this.current();
  }

  /** Undefined while there is no SDK. */
  current(): TargetMetrics | undefined {
    const provider = this.given ?? metrics.getMeterProvider();
    if (provider !== this.provider && !this.closed) {
      this.provider = provider;
      this.found?.channels.delete(this.channel);
      this.found = lookupOf(provider)?.(this.target);
      this.found?.channels.add(this.channel);
    }
    return this.found;
  }

  close(): void {
    this.closed = true;
    this.found?.channels.delete(this.channel);
  }
}

function lookupOf(provider: MeterProvider): TargetLookup | undefined {
  const meter = provider.getMeter(SCOPE, VERSION);
  if (meter === createNoopMeter()) return undefined;
  const lookup = lookups.get(provider) ?? createLookup(meter);
  lookups.set(provider, lookup);
  return lookup;
}

/** One callback serves all channels: the SDK does not add up two reports of the same series. */
function createLookup(meter: Meter): TargetLookup {
  const instruments = createInstruments(meter);
  const targets = new Map<string, TargetMetrics>();
  meter.addBatchObservableCallback((result) => {
    for (const target of targets.values()) target.collect(result);
  }, Object.values(instruments.levels));
  return (target) => {
    const found = targets.get(target) ?? new TargetMetrics(target, instruments);
    targets.set(target, found);
    return found;
  };
}
