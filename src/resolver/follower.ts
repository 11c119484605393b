/** Keeps asking one question: on the interval while that works, with back-off while it does not. */
import { backoffDelay } from '../support/backoff';
import type { Timer } from '../support/clock';
import type { Environment } from '../support/environment';
import { reasonOf } from './source';
import type { Answer } from './source';

const FIRST_ANSWER_TIMEOUT_MS = 10_000;
/** Grows slowly: each wait is about a fifth of the outage so far, so a restart is soon noticed. */
const RETRY = { initial: 200, max: 5000, multiplier: 1.2 };
const FIRST_HURRY_GAP_MS = 1000;
/** A watch that breaks sooner than this after its first answer has not recovered. */
const STEADY_AFTER_MS = 1000;

interface Question<Value> {
  ask(signal: AbortSignal): Answer<Value>;
  /** May throw to refuse the answer, which is then a failure. */
  answered(value: Value): void;
  failed(reason: string, startsOutage: boolean): void;
}

export class Follower<Value> {
  private round: AbortController | undefined;
  private timer: Timer | undefined;
  /** When the last poll ended. Undefined while asking, backing off or already hurried. */
  private restingSince: number | undefined;
  private hurries = 0;
  private retries = 0;
  private inOutage = false;

  /** Calls nothing in `question` before it returns. An `interval` of Infinity asks only once. */
  constructor(
    private readonly question: Question<Value>,
    private readonly interval: number,
    private readonly environment: Environment,
  ) {
    this.start();
  }

  /** Asks early. The gap doubles each time, so one dead instance cannot flood a registry. */
  hurry(): void {
    if (this.restingSince === undefined) return;
    const gap = FIRST_HURRY_GAP_MS * 2 ** this.hurries;
    if (gap >= this.interval) return;
    const delay = this.restingSince + gap - this.environment.clock.now();
    this.restingSince = undefined;
    this.hurries++;
    this.setTimer(delay, () => this.start());
  }

  close(): void {
    this.restingSince = undefined;
    this.timer?.cancel();
    this.round?.abort();
  }

  private start(): void {
    this.round = new AbortController();
    const { signal } = this.round;
    this.restingSince = undefined;
    this.setTimer(FIRST_ANSWER_TIMEOUT_MS, () =>
      this.retry(`no answer within ${FIRST_ANSWER_TIMEOUT_MS / 1000} s`),
    );
    Promise.resolve()
      .then(() => this.ask(signal))
      .then(() => signal.aborted || this.rest())
      .catch((error: unknown) => signal.aborted || this.retry(reasonOf(error)));
  }

  private async ask(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const answer = await this.question.ask(signal);
    if (isWatch<Value | Error>(answer)) return this.watch(answer, signal);
    signal.throwIfAborted();
    this.question.answered(answer);
  }

  private async watch(watch: AsyncIterable<Value | Error>, signal: AbortSignal): Promise<void> {
    const iterator = watch[Symbol.asyncIterator]();
    const stop = () => void (async () => iterator.return?.())().catch(() => {});
    if (signal.aborted) return stop();
    signal.addEventListener('abort', stop);
    let failure: string | undefined = 'the watch ended without giving a list';
    for (let isFirst = true; ; isFirst = false) {
      const next = await iterator.next();
      signal.throwIfAborted();
      if (next.done && failure !== undefined) throw new Error(failure);
      if (next.done) return;
      this.timer?.cancel();
      failure = this.deliver(next.value);
      signal.throwIfAborted();
      if (failure !== undefined) this.fail(failure);
      else if (isFirst && this.retries > 0) this.setTimer(STEADY_AFTER_MS, () => this.recover());
      else this.recover();
    }
  }

  /** Returns the reason if `value` is a failure, or is refused. */
  private deliver(value: Value | Error): string | undefined {
    if (value instanceof Error) return reasonOf(value);
    try {
      this.question.answered(value);
      return undefined;
    } catch (error) {
      return reasonOf(error);
    }
  }

  private rest(): void {
    this.recover();
    if (this.interval === Infinity) return this.timer?.cancel();
    this.restingSince = this.environment.clock.now();
    this.setTimer(this.interval, () => {
      this.hurries = 0;
      this.start();
    });
    this.round?.abort();
  }

  private retry(reason: string): void {
    const backoff = { ...RETRY, max: Math.min(RETRY.max, this.interval) };
    const delay = backoffDelay(backoff, this.retries++, this.environment.random);
    this.setTimer(delay, () => this.start());
    this.fail(reason);
    // Last, since it runs the user's listeners, which may close this follower.
    this.round?.abort();
  }

  private fail(reason: string): void {
    const startsOutage = !this.inOutage;
    this.inOutage = true;
    this.question.failed(reason, startsOutage);
  }

  private recover(): void {
    this.retries = 0;
    this.inOutage = false;
  }

  private setTimer(delayMs: number, callback: () => void): void {
    this.timer?.cancel();
    this.timer = this.environment.clock.after(delayMs, callback).unref();
  }
}

function isWatch<Value>(answer: unknown): answer is AsyncIterable<Value> {
  return typeof answer === 'object' && answer !== null && Symbol.asyncIterator in answer;
}
