/** The most that one call can cost under a policy. */
import { isStandardHedge } from '../config/policy';
import type { MethodPolicy } from '../config/policy';
import type { LimitSettings } from '../limits/settings';
import { backoffDelay } from '../support/backoff';

export interface WorstCase {
  /** Attempts that reach a server. */
  readonly attempts: number;
  /** Milliseconds, for a call with no deadline of its own. Infinity when nothing bounds it. */
  readonly time: number;
}

/** Beyond these, every further wait is taken to be as long as the last. */
const COUNTED_WAITS = 1000;

export function worstCase(policy: MethodPolicy, connectTimeout: number): WorstCase {
  const attempts = policy.idempotent ? mostAttempts(policy) : 1;
  const connecting = policy.waitForReady ? Infinity : connectTimeout;
  const queueing = policy.limits.reduce((sum, { settings }) => sum + longestWait(settings), 0);
  // At worst every instance has been tried, so each retry backs off, and has to connect anew.
  const time = queueing + attempts * (connecting + policy.readTimeout) + backoffs(policy, attempts);
  return { attempts, time: Math.min(Math.round(time), policy.timeout) };
}

function mostAttempts({ maxAutoRetries, maxAutoRetriesNextServer, hedge }: MethodPolicy): number {
  if (hedge && isStandardHedge(hedge)) return hedge.maxAttempts;
  return (maxAutoRetries + 1) * (maxAutoRetriesNextServer + 1) + (hedge?.maxAttempts ?? 1) - 1;
}

function backoffs({ retryBackoff }: MethodPolicy, attempts: number): number {
  const longest = (earlier: number): number => backoffDelay(retryBackoff, earlier, () => 1);
  const counted = Math.min(attempts - 1, COUNTED_WAITS);
  let sum = (attempts - 1 - counted) * longest(counted);
  for (let earlier = 0; earlier < counted; earlier++) sum += longest(earlier);
  return sum;
}

function longestWait(limit: LimitSettings): number {
  if (limit.type === 'leakyBucket') return (limit.capacity / limit.rate) * 1000;
  return 'maxWait' in limit ? limit.maxWait : 0;
}
