export { ConfigError } from './support/config-error';
