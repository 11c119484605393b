export { resolvePolicy } from './merge';
export { parseConfig } from './parse';
export type { Config, ConfigContext } from './parse';
export { checkWholeSeconds, plainChannelConfig } from './plain-channel';
export { DEFAULT_CONNECT_TIMEOUT } from './schema';
export type { BalancerSettings, ServiceConfig } from './schema';
export { unmatchedNames } from './unmatched-names';
