/** A fleet of queues under open-loop load, on a virtual clock, behind the real adaptive limit. */
import { AdaptiveConcurrency } from '../../../src/limits/adaptive/adaptive-concurrency';
import type { Route } from '../../../src/limits/counter';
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
  const { warmUp, spread, slowdown = () => 1 } = scenario;
  const random = seededRandom(scenario.seed);
  const agenda = new Agenda();
  const limit = new AdaptiveConcurrency({ type: 'adaptiveConcurrency', ...scenario.settings });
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
    agenda.at(at + Math.min(scenario.deadline, READ_TIMEOUT), () => end('timedOut'));
    // The worst kind of server: it works on a call even when nobody waits for it any more.
    const work = () => {
      instance.working++;
      const factor = Math.exp(spread * normal() - spread ** 2 / 2) * slowdown(agenda.now - warmUp);
      agenda.at(agenda.now + time * factor, () => {
        instance.working--;
        end('ok');
        instance.queue.shift()?.();
      });
    };
    if (instance.working < scenario.workers) work();
    else instance.queue.push(work);
  }

  function arrive(): void {
    if (agenda.now >= warmUp + scenario.duration) return;
    call();
    const gap = (-Math.log(1 - random()) * 1000) / scenario.load(agenda.now - warmUp);
    agenda.at(agenda.now + gap, arrive);
  }

  agenda.at(0, arrive);
  agenda.run();
  return result;
}
