import type { ServiceConfig } from '../types/service-config';
import type * as Convert from './convert';

export type { RibbonFileOptions } from './convert';

/**
 * Reads one client's Ribbon settings from Spring's `.yml` and `.properties` files, as a service
 * config. Later files win. Throws a `ConfigError` that names the file and line.
 */
export function readRibbonConfig(
  paths: string | readonly string[],
  clientName: string,
  options: Convert.RibbonFileOptions = {},
): ServiceConfig {
  // Most programs never call this, and should not wait for it to load.
  const { convertFiles } = require('./convert') as typeof Convert;
  return convertFiles([paths].flat(), clientName, options);
}
