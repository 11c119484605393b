export { resolvePolicy } from './merge';
export { parseConfig } from './parse';
export type { Config, ConfigContext } from './parse';
export { checkWholeSeconds, plainChannelConfig } from './plain-channel';
export { DEFAULT_CONNECT_TIMEOUT } from './schema';
export type { BalancerSettings } from './schema';
export type { ServiceConfig } from './types/service-config';
export { unmatchedNames } from './unmatched-names';
