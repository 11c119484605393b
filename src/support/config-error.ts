/** A config that cannot be used. The message gives the path, the value and the likely fix. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError';

  constructor(
    /** Where the fault is, such as `methodConfig[0].ribbon.readTimeout`. Empty for the whole. */
    readonly path: string,
    problem: string,
  ) {
    super(path === '' ? problem : `${path}: ${problem}`);
  }
}
