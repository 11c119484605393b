import { status } from '@grpc/grpc-js';
import type { Random } from '../../src/support/clock';
import type { Caller, Ending } from './caller';
import { METHODS } from './methods';
import type { Method } from './methods';

const CALLS_IN_FLIGHT_PER_CALLER = 24;
const STREAM_SHARE = 0.1;
const EXAMPLES = 5;

const isStream = (method: Method) => method.requestStream || method.responseStream;
const STREAMS = METHODS.filter(isStream);
const UNARY = METHODS.filter((method) => !isStream(method));

/** Counts one kind of event, and keeps the first few for the report. */
export class Tally {
  count = 0;
  readonly examples: string[] = [];

  static sum(tallies: readonly Tally[]): Tally {
    const sum = new Tally();
    for (const { count, examples } of tallies) {
      sum.count += count;
      sum.examples.push(...examples);
    }
    return sum;
  }

  add(example: string): void {
    if (++this.count <= EXAMPLES) this.examples.push(example);
  }
}

/** Keeps calls of every shape in flight, and sorts how they end. */
export class Load {
  made = 0;
  readonly failedReads = new Tally();
  readonly failedWrites = new Tally();
  /** Idempotent streams that failed after their response had begun. */
  readonly cutStreams = new Tally();
  readonly wrongReplies = new Tally();
  /** 1 for each write that succeeded, by call number. It is off the heap that is being watched. */
  acknowledged = new Uint8Array(1 << 16);

  constructor(
    private readonly callers: readonly Caller[],
    private readonly random: Random,
  ) {}

  /** Makes calls for as long as `work` takes, and waits for the last of them. */
  async during(work: () => Promise<void>): Promise<void> {
    let working = true;
    const keepCalling = async (caller: Caller) => {
      do await this.callOnce(caller);
      while (working);
    };
    const loops = this.callers.flatMap((caller) =>
      Array.from({ length: CALLS_IN_FLIGHT_PER_CALLER }, () => keepCalling(caller)),
    );
    await work().finally(() => (working = false));
    await Promise.all(loops);
  }

  private async callOnce(caller: Caller): Promise<void> {
    const methods = this.random() < STREAM_SHARE ? STREAMS : UNARY;
    const method = methods[Math.floor(this.random() * methods.length)];
    const number = this.made++;
    if (number === this.acknowledged.length) {
      const longer = new Uint8Array(number * 2);
      longer.set(this.acknowledged);
      this.acknowledged = longer;
    }
    this.sort(method, number, await caller.call(method, number));
  }

  private sort(method: Method, number: number, ending: Ending): void {
    const { code, details } = ending.status;
    if (code === status.OK) {
      if (!ending.isEcho) this.wrongReplies.add(`${method.name} ${number}`);
      if (method.isWrite) this.acknowledged[number] = 1;
      return;
    }
    const example = `${method.name} ${number}: ${status[code]}: ${details}`;
    if (method.isWrite) this.failedWrites.add(example);
    else if (isStream(method) && ending.hadBegun) this.cutStreams.add(example);
    else this.failedReads.add(example);
  }
}
