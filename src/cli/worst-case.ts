/** The most that one call can cost under a policy. */
import type { MethodPolicy } from '../config/policy';
import type { LimitSettings } from '../limits/settings';

export interface WorstCase {
  /** Attempts that reach a server. */
  readonly attempts: number;
  /** Milliseconds, for a call with no deadline of its own. Infinity when nothing bounds it. */
  readonly time: number;
}

const MOST_JITTER = 1.2;

export function worstCase(policy: MethodPolicy, connectTimeout: number): WorstCase {
  const attempts = policy.idempotent ? mostAttempts(policy) : 1;
  const connecting = policy.waitForReady ? Infinity : connectTimeout;
  const queueing = policy.limits.reduce((sum, { settings }) => sum + longestWait(settings), 0);
  // At worst every instance has been tried, so each retry backs off, and has to connect anew.
  const time = queueing + attempts * (connecting + policy.readTimeout) + backoffs(policy, attempts);
  return { attempts, time: Math.min(Math.round(time), policy.timeout) };
}

function mostAttempts({ maxAutoRetries, maxAutoRetriesNextServer, hedge }: MethodPolicy): number {
  // Under `hedgingPolicy`, hedges and retries share one count.
  if (hedge?.maxExtraLoad === Infinity) return hedge.maxAttempts;
  return (maxAutoRetries + 1) * (maxAutoRetriesNextServer + 1) + (hedge?.maxAttempts ?? 1) - 1;
}

function backoffs({ retryBackoff }: MethodPolicy, attempts: number): number {
  const { initial, max, multiplier } = retryBackoff;
  const exact = Math.min(attempts - 1, 1000);
  let [sum, wait] = [0, initial];
  for (let retry = 0; retry < exact; retry++, wait *= multiplier) sum += Math.min(wait, max);
  return (sum + (attempts - 1 - exact) * max) * MOST_JITTER;
}

function longestWait(limit: LimitSettings): number {
  if (limit.type === 'leakyBucket') return (limit.capacity / limit.rate) * 1000;
  return 'maxWait' in limit ? limit.maxWait : 0;
}
