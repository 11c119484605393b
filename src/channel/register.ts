import { RIBBON } from '../balancer/hub';
import { RibbonPolicy, RibbonPolicyConfig } from '../balancer/policy';
import { RibbonResolver } from '../balancer/resolver';
import { registerLoadBalancerType, registerResolver } from '../support/grpc-internals';

/**
 * Makes the `ribbon:` resolver and the `ribbon` balancer available to plain grpc-js channels.
 * The other entry points call it, and calling it again does no harm.
 */
export function register(): void {
  registerResolver(RIBBON, RibbonResolver);
  registerLoadBalancerType(RIBBON, RibbonPolicy, RibbonPolicyConfig);
}
