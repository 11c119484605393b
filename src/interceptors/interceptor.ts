import type { Call } from './call';

/** Takes a call one step further: hands it to the next stage, now or later, or fails it. */
export type Stage = (call: Call) => void;

/**
 * Wraps the rest of the chain, once per method. Messages pass straight from the call to its
 * attempts, so a stage sees only the start of a call and, through `call.onEnd`, its end.
 */
export type Interceptor = (next: Stage) => Stage;
