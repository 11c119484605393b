/** From a limit's settings to its counter. */
import type { Clock } from '../support/clock';
import { AdaptiveConcurrency } from './adaptive/adaptive-concurrency';
import { Concurrency } from './concurrency';
import type { Counter } from './counter';
import { leakyBucket } from './leaky-bucket';
import { Related } from './related';
import type { LimitSettings, SettingsOf } from './settings';
import { HostSampler } from './system/host-sampler';
import { SystemLimit } from './system/system-limit';
import { TokenBucket } from './token-bucket';
import { WarmUpBucket } from './warm-up';
import { WindowCounter } from './window';

/** Settings as a counter takes them. */
export type CounterSettings = Exclude<LimitSettings, { type: 'leakyBucket' }>;

/** `override` replaces the rate or the limit. */
export function counterSettings(settings: LimitSettings, override?: number): CounterSettings {
  const figure = 'rate' in settings ? { rate: override } : { limit: override };
  const own = override === undefined ? settings : Object.assign({}, settings, figure);
  return own.type === 'leakyBucket'
    ? { type: 'tokenBucket', shared: own.shared, ...leakyBucket(own) }
    : own;
}

export function createCounter(settings: CounterSettings, clock: Clock): Counter {
  switch (settings.type) {
    case 'tokenBucket':
      return createBucket(settings, clock.now());
    case 'fixedWindow':
    case 'slidingWindow':
      return new WindowCounter(settings);
    case 'concurrency':
      return new Concurrency(settings);
    case 'adaptiveConcurrency':
      return new AdaptiveConcurrency(settings, clock);
    case 'related':
      return new Related(settings);
    case 'system':
      return new SystemLimit(settings, new HostSampler(clock));
  }
}

function createBucket(settings: SettingsOf<'tokenBucket'>, now: number): Counter {
  const { warmUp } = settings;
  if (warmUp === undefined) return new TokenBucket(settings, now);
  return new WarmUpBucket({ ...settings, warmUp }, now);
}
