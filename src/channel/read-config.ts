import { parseConfig } from '../config';
import type { Config } from '../config';
import { isLoadBalancerNameRegistered } from '../support/grpc-internals';
import type { RibbonOptions } from './options';

export function readConfig(input: unknown, { rules = {}, redis }: RibbonOptions): Config {
  return parseConfig(input, {
    customRules: Object.keys(rules),
    hasRedis: redis !== undefined,
    isPolicyRegistered: isLoadBalancerNameRegistered,
  });
}
