/** What `check` prints for people. */
import { isRecord } from '../config/wording';
import type { MethodReport } from './method-report';
import { table } from './table';
import type { WorstCase } from './worst-case';

/** Every key of the config whose number is milliseconds. */
const DURATION_KEY =
  /(timeout|interval|ejection|delay|wait|millis|latency)$|^(initial|slowStart|window|warmUp|openFor|slowCall)$/i;

export function balancerText(balancer: object): string {
  const rows = Object.entries(balancer).map(([key, value]) => [key, show(key, value)]);
  return `balancer\n${table(rows, '  ')}`;
}

export function methodText(report: MethodReport): string {
  const { policy, limits, breakers, worstCase, worstCaseIfIdempotent } = report;
  const rows = [
    ...Object.entries(policy),
    ...limits.map((limit) => ['limit', limit] as const),
    ...breakers.map((breaker) => ['breaker', breaker] as const),
  ].map(([key, { value, from }]) => [key, show(key, value), from]);
  const ifIdempotent = worstCaseIfIdempotent && `; if idempotent, ${cost(worstCaseIfIdempotent)}`;
  return `${report.method}\n${table(rows, '  ')}\n  worst case: ${cost(worstCase)}${ifIdempotent ?? ''}`;
}

function cost({ attempts, time }: WorstCase): string {
  const limit = time === Infinity ? 'no time limit' : showDuration(time);
  return `${attempts} ${attempts === 1 ? 'attempt' : 'attempts'}, ${limit}`;
}

function show(key: string, value: unknown, parent = ''): string {
  if (value === Infinity) return 'none';
  if (value === undefined) return key === 'idempotent' ? 'as the proto or call says' : 'automatic';
  if (Array.isArray(value)) return value.map((item) => show(key, item)).join(', ') || 'none';
  if (isRecord(value)) {
    const parts = Object.entries(value).map(([name, item]) => `${name}: ${show(name, item, key)}`);
    return `{ ${parts.join(', ')} }`;
  }
  const isDuration = DURATION_KEY.test(key) || (parent === 'retryBackoff' && key === 'max');
  if (typeof value === 'number' && isDuration) return showDuration(value);
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function showDuration(milliseconds: number): string {
  return milliseconds >= 1000 ? `${milliseconds / 1000}s` : `${milliseconds}ms`;
}
