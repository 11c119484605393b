import type { SettingsOf } from './settings';
import type { BucketSettings } from './token-bucket';

/**
 * A queue of `capacity` calls drained at a steady rate is a bucket of one token, for which a call
 * may wait as long as `capacity` tokens take to arrive.
 */
export function leakyBucket({ rate, capacity }: SettingsOf<'leakyBucket'>): BucketSettings {
  return { rate, burst: 1, maxWait: rate === 0 ? 0 : (capacity * 1000) / rate };
}
