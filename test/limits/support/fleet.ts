/** A fleet of queues under open-loop load, on a virtual clock, behind the real adaptive limit. */
import { AdaptiveConcurrency } from '../../../src/limits/adaptive/adaptive-concurrency';
import type { Route } from '../../../src/limits/counter';
import type { Timer } from '../../../src/support/clock';
import { seededRandom } from '../../support/random';

export interface Scenario {
  seed: number;
  instances: number;
  workers: number;
  /** Mean service times, each with its share of the calls. */
  methods: { time: number; share: number; stream?: boolean }[];
  /** The sigma of the lognormal service time. */
  spread: number;
  /** Calls per second at a time. Time 0 is the start of the measurement. */
  load: (time: number) => number;
  slowdown?: (time: number) => number;
  /** Calls made all at once, on top of the load. */
  bursts?: { at: number; calls: number }[];
  /** The client's event loop is blocked. What fell due meanwhile happens when it runs again. */
  stalls?: { at: number; length: number }[];
  /** Infinity leaves the default read timeout of 5 s. */
  deadline: number;
  warmUp: number;
  duration: number;
  settings?: { min?: number; max?: number };
}

export interface Result {
  /** The time of each refusal. */
  refused: number[];
  /** Unary calls that succeeded, by their start and their end. */
  succeeded: { at: number; endedAt: number }[];
  timedOut: number;
}

const READ_TIMEOUT = 5000;

/** Pending events, with the soonest last. */
class Agenda {
  now = 0;
  private readonly events: { at: number; run: () => void }[] = [];

  at(at: number, run: () => void): void {
    let [low, high] = [0, this.events.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.events[middle].at > at) low = middle + 1;
      else high = middle;
    }
    this.events.splice(low, 0, { at, run });
  }

  run(): void {
    for (let event = this.events.pop(); event; event = this.events.pop()) {
      this.now = event.at;
      event.run();
    }
  }
}

export function simulate(scenario: Scenario): Result {
  const { warmUp, spread, slowdown = () => 1, bursts = [], stalls = [] } = scenario;
  const random = seededRandom(scenario.seed);
  const agenda = new Agenda();
  const clock = { now: () => agenda.now, after };
  const limit = new AdaptiveConcurrency(
    { type: 'adaptiveConcurrency', ...scenario.settings },
    clock,
  );
  const result: Result = { refused: [], succeeded: [], timedOut: 0 };
  const fleet = Array.from({ length: scenario.instances }, () => ({
    active: 0,
    working: 0,
    queue: [] as (() => void)[],
  }));
  const methods = scenario.methods.map((method, index) => {
    const route: Route = {
      method: `m${index}`,
      unary: !method.stream,
      readTimeout: READ_TIMEOUT,
      readTimeoutIsDefault: true,
    };
    return { ...method, route };
  });
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());

  function inClient(run: () => void): void {
    const now = agenda.now - warmUp;
    const stall = stalls.find(({ at, length }) => now >= at && now < at + length - 1e-6);
    if (stall) agenda.at(warmUp + stall.at + stall.length, run);
    else run();
  }

  function after(delay: number, callback: () => void): Timer {
    let pending = true;
    agenda.at(agenda.now + delay, () => inClient(() => pending && callback()));
    const timer = { cancel: () => (pending = false), unref: () => timer };
    return timer;
  }

  function call(): void {
    let draw = random();
    const { route, time } = methods.find(({ share }) => (draw -= share) < 0) ?? methods[0];
    const at = agenda.now;
    if (limit.delay(at, 0) > 0) return void result.refused.push(at - warmUp);
    const release = limit.take(at, route, at + scenario.deadline);
    if (!route.unary) return agenda.at(at + time, () => release('ok', agenda.now));

    const instance = fleet.reduce((best, each) => (each.active < best.active ? each : best));
    instance.active++;
    let ended = false;
    const end = (outcome: 'ok' | 'timedOut') => {
      if (ended) return;
      ended = true;
      instance.active--;
      release(outcome, agenda.now);
      if (outcome === 'timedOut') result.timedOut++;
      else result.succeeded.push({ at: at - warmUp, endedAt: agenda.now - warmUp });
    };
    const timeLimit = Math.min(scenario.deadline, READ_TIMEOUT);
    agenda.at(at + timeLimit, () => inClient(() => end('timedOut')));
    // The worst kind of server: it works on a call even when nobody waits for it any more.
    const work = () => {
      instance.working++;
      const factor = Math.exp(spread * normal() - spread ** 2 / 2) * slowdown(agenda.now - warmUp);
      agenda.at(agenda.now + time * factor, () => {
        instance.working--;
        // Timers run before sockets are read, so a deadline that passed in a stall wins.
        inClient(() => end(agenda.now >= at + timeLimit ? 'timedOut' : 'ok'));
        instance.queue.shift()?.();
      });
    };
    // A request is written on the event loop's next turn, and a stall may come first.
    const send = () => (instance.working < scenario.workers ? work() : instance.queue.push(work));
    if (stalls.length > 0) after(1, send);
    else send();
  }

  function arrive(): void {
    if (agenda.now >= warmUp + scenario.duration) return;
    inClient(call);
    const gap = (-Math.log(1 - random()) * 1000) / scenario.load(agenda.now - warmUp);
    agenda.at(agenda.now + gap, arrive);
  }

  agenda.at(0, arrive);
  for (const { at, calls } of bursts) {
    for (let made = 0; made < calls; made++) agenda.at(warmUp + at, () => inClient(call));
  }
  agenda.run();
  return result;
}
