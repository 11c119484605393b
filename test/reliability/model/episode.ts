import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import { status } from '@grpc/grpc-js';
import { createChannel } from '../../../src';
import { insecure } from '../../support/client';
import { Echo } from '../../support/echo';
import { ManualClock } from '../../support/manual-clock';
import type { Proxy } from '../../support/proxy';
import { seededRandom } from '../../support/random';
import type { Arrival } from '../../support/servers';
import { until } from '../../support/until';
import { createTracing } from '../../telemetry/sdk';
import { Answerer } from './answerer';
import { Caller } from './caller';
import { drawPolicy } from './policies';
import type { Choose } from './policies';

const STEPS = 150;
const CALLS_AT_ONCE = 3;
const FAILURES = [status.UNAVAILABLE, status.UNAVAILABLE, status.UNAVAILABLE, status.NOT_FOUND];

/** One channel's life, as a random order of events. The seed fixes the events, not the network. */
export class Episode {
  readonly callers: Caller[] = [];
  readonly log: string[] = [];
  private readonly random;
  private readonly clock = new ManualClock();
  private readonly tracing = createTracing();
  /** Those that were delisted too. */
  private readonly instances = new Set<{ activeCalls: number }>();
  private readonly channel;
  private listOfServers: string[];
  private policy;
  private closed = false;

  constructor(
    private readonly seed: number,
    /** One call shape, as a read and as a write. */
    private readonly methods: readonly [string, string],
    private readonly proxies: readonly Proxy[],
  ) {
    this.random = seededRandom(seed);
    this.listOfServers = proxies.map(({ address }) => address);
    this.policy = drawPolicy(this.choose, methods);
    const random = seededRandom(-seed);
    const Any = () => ({
      update: (instances) => instances.forEach((instance) => this.instances.add(instance)),
      choose: (candidates) => candidates[Math.floor(random() * candidates.length)],
    });
    this.channel = createChannel('ribbon:///echo', insecure, this.config(), {
      services: [Echo.service],
      rules: { Any },
      clock: this.clock,
      random,
      tracerProvider: this.tracing.provider,
      onEvent() {},
    });
  }

  arrived(arrival: Arrival): void {
    const [id] = arrival.call.metadata.get('call');
    const caller = this.callers.find((one) => one.id === id);
    caller?.attempts.push(new Answerer(`${id}.${caller.attempts.length}`, arrival));
  }

  async run(): Promise<void> {
    try {
      for (let step = 0; step < STEPS; step++) {
        this.step();
        // With no turn between them, events meet within one tick.
        for (let turns = this.choose(0, 0, 1, 2, 4); turns > 0; turns--) await setImmediate();
      }
      await this.finishCalls();
      await this.checkNothingIsLeft();
      for (const caller of this.callers) caller.check();
    } finally {
      this.channel.close();
    }
  }

  private readonly choose: Choose = (...items) => items[Math.floor(this.random() * items.length)];

  private step(): void {
    const { choose, clock } = this;
    const running = this.callers.filter(({ ended }) => !ended);
    // A caller may also act on a call that has ended.
    const caller = choose(...running, ...running, this.callers.at(-1));
    const answerer = choose(...this.openAttempts());
    const pushback = choose({}, {}, {}, { 'grpc-retry-pushback-ms': choose('-1', '0', '50') });
    const events: [weight: number, name: string, happen: () => unknown][] = [
      [14, 'call', () => running.length < CALLS_AT_ONCE && this.call()],
      [16, 'write', () => caller?.write(choose(0, 0, 0, 0, 10, 10, 10, 10, 1000, 400_000))],
      [8, 'half-close', () => caller?.halfClose()],
      [14, 'read', () => caller?.read()],
      [2, 'cancel', () => caller?.cancel()],
      [10, 'a moment', () => clock.advance(30)],
      [2, 'deadline', () => clock.advance(choose(1000, 3000))],
      [2, 'headers', () => answerer?.headers()],
      [8, 'message', () => answerer?.message()],
      [3, 'success', () => answerer?.status(status.OK)],
      [12, 'failure', () => answerer?.status(choose(...FAILURES), pushback)],
      [3, 'connection loss', () => choose(...this.proxies).reset()],
      [2, 'list update', () => this.updateList()],
      [2, 'config update', () => this.updatePolicy()],
      [0.3, 'close', () => this.close()],
    ];
    let draw = this.random() * events.reduce((sum, [weight]) => sum + weight, 0);
    const [, name, happen] = events.find(([weight]) => (draw -= weight) < 0)!;
    this.log.push(name);
    happen();
  }

  private call(): void {
    if (this.closed) return;
    const [read, write] = this.methods;
    const method = this.choose(read, read, write);
    const { retried, hedges } = this.policy;
    const most = method === write ? 1 : retried + (method === 'Read' ? hedges : 0);
    const id = `${this.seed}-${this.callers.length}`;
    this.callers.push(new Caller(this.channel, id, method, most, this.choose(false, false, true)));
  }

  private updateList(): void {
    const kept = this.proxies.filter(() => this.choose(true, true, false));
    this.listOfServers = (kept.length > 0 ? kept : this.proxies).map(({ address }) => address);
    if (!this.closed) this.channel.updateConfig(this.config());
  }

  private updatePolicy(): void {
    this.policy = drawPolicy(this.choose, this.methods);
    if (!this.closed) this.channel.updateConfig(this.config());
  }

  private close(): void {
    this.closed = true;
    this.channel.close();
  }

  private config(): any {
    return {
      loadBalancingConfig: [{ ribbon: { rule: 'Any', listOfServers: this.listOfServers } }],
      methodConfig: [this.policy.entry],
    };
  }

  private openAttempts(): Answerer[] {
    return this.callers.flatMap(({ attempts }) => attempts.filter(({ open }) => open));
  }

  /** A server answers only a whole request, so a message lost in a replay leaves its call hanging. */
  private async finishCalls(): Promise<void> {
    await until(() => {
      for (const caller of this.callers) {
        caller.halfClose();
        caller.read();
        for (const attempt of caller.attempts) {
          if (attempt.open && attempt.sawHalfClose && caller.isAllAt(attempt))
            attempt.status(status.OK);
        }
      }
      this.clock.advance(50);
      return this.callers.every(({ ended, writing }) => ended && !writing);
    });
  }

  /** The clock stands still here, so nothing that was forgotten can run out by itself. */
  private async checkNothingIsLeft(): Promise<void> {
    const { channel, clock } = this;
    assert.deepEqual(clock.waits, [], 'no timer holds the process');
    const counts = [...this.instances].map(({ activeCalls }) => activeCalls);
    assert.deepEqual(counts.filter(Boolean), [], 'no instance has a call counted');
    for (const { waiting, inFlight = 0 } of channel.snapshot().limits) {
      assert.deepEqual([waiting, inFlight], [0, 0], 'no limit has a call counted');
    }
    assert.equal(channel['replayPool'].bytes, 0, 'no bytes are held for replay');
    assert.ok(
      this.tracing.spans.every(({ ended }) => ended),
      'no span is open',
    );
    await until(() => this.openAttempts().length === 0);
    this.close();
    await until(() => clock.timers === 0 && this.proxies.every(({ open }) => open === 0));
  }
}
