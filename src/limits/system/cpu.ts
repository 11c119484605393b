/** How much of the CPU that this process may use is in use. */
import { readFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { posix } from 'node:path';

/** Running totals, in any one unit. The share in use is the ratio of their growth. */
interface CpuTime {
  readonly used: number;
  readonly available: number;
}

/** `now` is in milliseconds. Undefined when the figures cannot be read. */
export type CpuMeter = (now: number) => CpuTime | undefined;

/** The process's own share, and that of each container quota above it, or else of the host. */
export function cpuMeters(root = '/'): CpuMeter[] {
  const quotas = quotaMeters(root);
  return [processTime, ...(quotas.length > 0 ? quotas : [hostTime])];
}

function processTime(now: number): CpuTime {
  const { user, system } = process.cpuUsage();
  return { used: (user + system) / 1000, available: now * availableParallelism() };
}

function hostTime(): CpuTime {
  let used = 0;
  let available = 0;
  for (const { times } of cpus()) {
    const busy = times.user + times.nice + times.sys + times.irq;
    used += busy;
    available += busy + times.idle;
  }
  return { used, available };
}

/** Reads one cgroup's allowance in cores, and its use in milliseconds. NaN where there is none. */
type CgroupReader = (file: (controller: string, name: string) => string) => [number, number];

const readVersion2: CgroupReader = (file) => {
  const [quota, period] = file('', 'cpu.max').split(' ');
  const used = /^usage_usec (\d+)/m.exec(file('', 'cpu.stat'))?.[1];
  return [Number(quota) / Number(period), Number(used) / 1000];
};

const readVersion1: CgroupReader = (file) => [
  parseInt(file('cpu', 'cpu.cfs_quota_us')) / parseInt(file('cpu', 'cpu.cfs_period_us')),
  parseInt(file('cpuacct', 'cpuacct.usage')) / 1e6,
];

function quotaMeters(root: string): CpuMeter[] {
  const membership = readOrEmpty(posix.join(root, 'proc/self/cgroup'));
  const version1 = /^\d+:(?:[^:]*,)?cpu(?:,[^:]*)?:(\/.*)$/m.exec(membership)?.[1];
  const path = version1 ?? /^0::(\/.*)$/m.exec(membership)?.[1];
  if (path === undefined) return [];
  const reader = version1 === undefined ? readVersion2 : readVersion1;
  // A quota may be set on the pod above the container, and a container may see its own as the root.
  const groups = path.split('/').map((_, depth, parts) => parts.slice(0, depth + 1).join('/'));
  return groups
    .map((group) =>
      meterOf(() =>
        reader((controller, name) =>
          readOrEmpty(posix.join(root, 'sys/fs/cgroup', controller, group, name)),
        ),
      ),
    )
    .filter((meter) => meter(0));
}

/** The quota is read anew each time, since a pod can be resized while it runs. */
function meterOf(read: () => [cores: number, used: number]): CpuMeter {
  let available = 0;
  let readAt = 0;
  return (now) => {
    const [cores, used] = read();
    if (!(cores > 0 && used >= 0)) return undefined;
    available += (now - readAt) * cores;
    readAt = now;
    return { used, available };
  };
}

/** Which of these files exist depends on the system. */
function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}
