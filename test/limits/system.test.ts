import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { cpuMeters } from '../../src/limits/system/cpu';
import { HostSampler } from '../../src/limits/system/host-sampler';
import { afterTest } from '../support/cleanup';
import { ManualClock } from '../support/manual-clock';
import { rig } from './support/rig';

describe('a system limit', () => {
  it('samples only while it exists, and only what it needs, on timers that hold no process', () => {
    const { clock, update, control } = rig([{ type: 'system', maxRate: 5 }]);
    assert.equal(clock.timers, 0);
    update([{ type: 'system', maxCpu: 0.9, maxEventLoopDelay: 50 }]);
    clock.advance(3000);
    assert.deepEqual([clock.timers, clock.waits], [2, []]);
    update([]);
    assert.equal(clock.timers, 0);
    update([{ type: 'system', maxLoad: 4 }]);
    assert.equal(clock.timers, 1);
    control.close();
    assert.equal(clock.timers, 0);
  });

  it('refuses from when the event loop is blocked until a second after the last time', () => {
    const { call, clock } = rig([{ type: 'system', maxEventLoopDelay: 50 }]);
    clock.advance(100);
    assert.equal(call().state, 'passed');
    clock.stall(400);
    assert.match(call().result!.details, /maxEventLoopDelay of 50 ms/);
    clock.advance(800);
    clock.stall(100);
    clock.advance(900);
    assert.equal(call().state, 'refused');
    clock.advance(200);
    assert.equal(call().state, 'passed');
  });

  it('takes no long stream for a slow call', () => {
    const { call, clock } = rig([{ type: 'system', maxLatency: 100 }]);
    const stream = call({ method: 'stream' });
    clock.advance(60_000);
    stream.end();
    assert.equal(call().state, 'passed');
  });

  it("reads this machine's CPU", () => {
    const totals = cpuMeters().map((meter) => meter(performance.now())!);
    assert.ok(
      totals.length >= 2 && totals.every(({ used, available }) => used > 0 && available > 0),
    );
  });
});

describe("CPU within a container's quota", () => {
  /** The share in use over a second in which the files change from `before` to `after`. */
  function share(before: Record<string, string>, after: Record<string, string>): number {
    const root = mkdtempSync(join(tmpdir(), 'cgroup-'));
    afterTest(() => rmSync(root, { recursive: true }));
    const write = (files: Record<string, string>) => {
      for (const [name, text] of Object.entries(files)) {
        const path = join(root, name === 'self' ? 'proc/self/cgroup' : `sys/fs/cgroup/${name}`);
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, `${text}\n`);
      }
    };
    write(before);
    const clock = new ManualClock(5000);
    // The first meter is this process's own.
    const sampler = new HostSampler(clock, () => cpuMeters(root).slice(1));
    sampler.watch({ type: 'system', maxCpu: 1 });
    write(after);
    clock.advance(1000);
    return sampler.cpu;
  }

  const stat = (microseconds: number) => `usage_usec ${microseconds}\nuser_usec 7\nsystem_usec 3`;

  it('is read from cgroup v2', () => {
    const before = { self: '0::/', 'cpu.max': '50000 100000', 'cpu.stat': stat(1e6) };
    assert.equal(share(before, { 'cpu.stat': stat(1.4e6) }), 0.8);
  });

  it("is the pod's when the container has none", () => {
    const before = {
      self: '0::/pod/app',
      'pod/app/cpu.max': 'max 100000',
      'pod/app/cpu.stat': stat(0),
      'pod/cpu.max': '200000 100000',
      'pod/cpu.stat': stat(0),
    };
    assert.equal(share(before, { 'pod/cpu.stat': stat(5e5) }), 0.25);
  });

  it("is read from cgroup v1, where the container's group is mounted as the root", () => {
    const before = {
      self: '5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/',
      'cpu/cpu.cfs_quota_us': '25000',
      'cpu/cpu.cfs_period_us': '100000',
      'cpuacct/cpuacct.usage': '0',
    };
    assert.equal(share(before, { 'cpuacct/cpuacct.usage': '125000000' }), 0.5);
  });

  it('follows a quota that changes', () => {
    const before = { self: '0::/', 'cpu.max': '50000 100000', 'cpu.stat': stat(0) };
    assert.equal(share(before, { 'cpu.max': '100000 100000', 'cpu.stat': stat(4e5) }), 0.4);
  });
});
