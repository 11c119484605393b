/** The real fleet, selector and rule on a virtual clock, against modelled servers. */
import { Lease } from '../../src/balancer/lease';
import type { Outcome as Ending } from '../../src/balancer/lease';
import type { FleetInstance } from '../../src/balancer/instance';
import { selectionOf, serverOf, SimulatedFleet } from '../../test/rules/simulated-fleet';
import { ManualClock } from '../../test/support/manual-clock';
import { seededRandom } from '../../test/support/random';
import { exponential, lognormal, QueueModel } from './model';
import type { Outcome, Scenario, Shape } from './scenarios';

const NETWORK_MS = 0.2;

export interface SimulationOptions {
  rule?: string;
  clients?: number;
  weights?: number[];
}

export class Simulation {
  readonly clock = new ManualClock();
  readonly servers: QueueModel[];
  readonly clients: SimulatedFleet[];
  /** The most calls that any one server has had at once. */
  deepestQueue = 0;
  private readonly random;

  constructor(
    workers: number[],
    private readonly shape: Shape,
    { rule = 'AdaptiveRule', clients = 1, weights = [] }: SimulationOptions = {},
  ) {
    const { seed } = shape;
    const list = workers.map((_, id) => serverOf(id, { weight: weights[id] ?? 1 }));
    this.random = seededRandom(seed);
    this.servers = workers.map(
      (count, id) => new QueueModel(count, this.clock, seededRandom(seed * 1e4 + id)),
    );
    this.clients = Array.from(
      { length: clients },
      (_, id) => new SimulatedFleet({ rule }, list, seed * 1e3 + id, this.clock),
    );
  }

  /** One idempotent call with the default retry. `done` gets no latency if the call fails. */
  call(
    done: (latency?: number) => void,
    method = 'Get',
    meanTime = this.shape.serviceTime,
    client = 0,
  ): void {
    const { clock, shape } = this;
    const { fleet } = this.clients[client];
    const [began, baseline] = [clock.now(), fleet.baseline.method(method)];
    const tried: FleetInstance[] = [];
    let lease: Lease;
    let over = false;
    const end = (ending: Ending): void => {
      if (over) return;
      lease.settle(ending);
      if (ending === 'unavailable' && tried.length < 2) return attempt();
      over = true;
      deadline.cancel();
      done(ending === 'ok' ? clock.now() - began : undefined);
    };
    const deadline = clock.after(shape.deadline, () =>
      end(shape.deadline >= 1000 ? 'deadline' : 'cancelled'),
    );
    const attempt = (): void => {
      const instance = fleet.selector.select({
        ...selectionOf(undefined, tried),
        pace: baseline.pace,
      })!;
      const server = this.servers[instance.position];
      tried.push(instance);
      lease = new Lease(instance, baseline, clock.now());
      server.accept({
        serviceTime: lognormal(meanTime, shape.sigma, this.random),
        cancelled: () => over,
        done: (ok) => void clock.after(NETWORK_MS, () => end(ok ? 'ok' : 'unavailable')),
      });
      this.deepestQueue = Math.max(this.deepestQueue, server.load);
    };
    attempt();
  }

  /** Poisson arrivals from clients at random. The outcome is whole once the calls have ended. */
  offer(rate: number, duration: number): Outcome {
    const outcome: Outcome = { latencies: [], succeeded: 0, attempts: 0 };
    const record = (latency?: number): void => {
      outcome.latencies.push(latency ?? this.shape.deadline);
      if (latency !== undefined) outcome.succeeded++;
    };
    const arrivals = this.arrivalsDuring(() => {
      for (const end = this.clock.now() + duration; this.clock.now() < end;) {
        this.call(record, 'Get', undefined, Math.floor(this.random() * this.clients.length));
        this.clock.advance(exponential(1000 / rate, this.random));
      }
    });
    outcome.attempts = arrivals.reduce((sum, count) => sum + count);
    return outcome;
  }

  /** `callers` each make one call after another. Returns how many attempts each server got. */
  loop(callers: number, duration: number, method?: () => [string, number]): number[] {
    const end = this.clock.now() + duration;
    const next = (): void => {
      const [name, meanTime] = method?.() ?? [];
      if (this.clock.now() < end) this.call(next, name, meanTime);
    };
    return this.arrivalsDuring(() => {
      for (let caller = 0; caller < callers; caller++) next();
      this.clock.advance(duration);
    });
  }

  arrivalsDuring(work: () => void): number[] {
    const before = this.servers.map(({ arrivals }) => arrivals);
    work();
    return this.servers.map(({ arrivals }, id) => arrivals - before[id]);
  }
}

export function simulate(scenario: Scenario, shape: Shape, options?: SimulationOptions) {
  const simulation = new Simulation(scenario.workers, shape, options);
  simulation.offer(scenario.warmUpRate ?? scenario.rate, shape.warmUp);
  scenario.faults.forEach((fault, id) => simulation.servers[id].setFault(fault));
  const outcome = simulation.offer(scenario.rate, shape.duration);
  simulation.clock.advance(shape.deadline);
  return { ...outcome, deepestQueue: simulation.deepestQueue };
}
