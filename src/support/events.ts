/** What a channel reports to `options.onEvent`. */
export type RibbonEvent =
  /** The rule or the list of instances changed. */
  | {
      type: 'instances';
      rule: string;
      instances: { address: string; weight: number; zone?: string }[];
    }
  /** An instance kept failing, and gets no new calls for `duration` milliseconds. */
  | { type: 'ejected'; address: string; failures: number; duration: number }
  /** An ejected instance answered again. */
  | { type: 'restored'; address: string }
  /** One of the configured `breakers` changed state. */
  | { type: 'breaker'; name: string; state: 'closed' | 'open' | 'halfOpen' }
  | { type: 'warning'; message: string };
