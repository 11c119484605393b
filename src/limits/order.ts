/**
 * The order in which a call meets its limits. It keeps a claim on each one that it has passed
 * while it waits at a later one, so the narrow queues come first: a backlog for one key or method
 * then holds nothing that other calls need.
 */
import type { Named } from './identity';
import { keyOf } from './settings';
import type { LimitSettings } from './settings';

export const RANK = {
  queuePerKey: 0,
  queuePerMethod: 1,
  queuePerService: 2,
  queueForAll: 3,
  noQueue: 4,
  breaker: 5,
  sharedPerKey: 6,
  shared: 7,
} as const;

export function rankOf({ settings, scope }: Named<LimitSettings>): number {
  const perKey = keyOf(settings) !== undefined;
  if ('shared' in settings && settings.shared) return perKey ? RANK.sharedPerKey : RANK.shared;
  const queues = 'capacity' in settings || ('maxWait' in settings && settings.maxWait > 0);
  if (!queues) return RANK.noQueue;
  if (perKey) return RANK.queuePerKey;
  if (scope.split(',').includes('*')) return RANK.queueForAll;
  return scope.includes('*') ? RANK.queuePerService : RANK.queuePerMethod;
}
