export interface ReadTimeoutSettings {
  /** Per attempt, in milliseconds; Infinity when there is none. */
  readonly readTimeout: number;
  /** `readTimeout` is the default, which holds only for a call that has no deadline. */
  readonly readTimeoutIsDefault: boolean;
}

/** The read timeout of a call that has `timeLimit` milliseconds in all. */
export function readTimeoutOf(settings: ReadTimeoutSettings, timeLimit: number): number {
  return settings.readTimeoutIsDefault && timeLimit !== Infinity ? Infinity : settings.readTimeout;
}
