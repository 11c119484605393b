/** The `ribbon` policy as grpc-js's registry wants it. */
import { connectivityState, status } from '@grpc/grpc-js';
import type { ChannelOptions } from '@grpc/grpc-js';
import { ConfigError } from '../support/config-error';
import type {
  ChannelControlHelper,
  Endpoint,
  LoadBalancer,
  StatusOr,
  TypedLoadBalancingConfig,
} from '../support/grpc-internals';
import { reportEvent } from '../support/reporter';
import type { Server } from '../support/server';
import { Balancer } from './balancer';
import { toServers } from './endpoints';
import { hubOf, RIBBON, SERVERS_OPTION } from './hub';
import { refusal } from './picker';

/** Stands in for the target of a plain channel, which grpc-js does not tell a balancer. */
const UNKNOWN_TARGET = 'this channel';

/** Accepts anything: if it threw, grpc-js would silently use pick_first. The hub validates. */
export class RibbonPolicyConfig implements TypedLoadBalancingConfig {
  constructor(readonly json: object) {}

  static createFromJson(json: unknown): RibbonPolicyConfig {
    return new RibbonPolicyConfig(Object(json) as object);
  }

  getLoadBalancerName(): string {
    return RIBBON;
  }

  toJsonObject(): object {
    return { [RIBBON]: this.json };
  }
}

export class RibbonPolicy implements LoadBalancer {
  private balancer: Balancer | undefined = undefined;
  private warned = false;

  constructor(private readonly helper: ChannelControlHelper) {}

  updateAddressList(
    endpoints: StatusOr<Endpoint[]>,
    config: TypedLoadBalancingConfig,
    options: ChannelOptions,
  ): boolean {
    const { [SERVERS_OPTION]: servers, ...lasting } = options;
    try {
      const key = (config as RibbonPolicyConfig).json;
      this.balancer ??= new Balancer(hubOf(UNKNOWN_TARGET, options, key), this.helper, lasting);
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      // Behind a stock resolver on a plain channel, this is the first sight of the config.
      const message = `Bad service config: ${error.message}`;
      // A timeout that grpc-js has misread ends each call before the picker can say why.
      if (!this.warned) reportEvent(UNKNOWN_TARGET, { type: 'warning', message }, undefined);
      this.warned = true;
      const pick = () => refusal(status.UNAVAILABLE, message, true);
      this.helper.updateState(connectivityState.TRANSIENT_FAILURE, { pick }, error.message);
      return true;
    }
    if (!endpoints.ok) {
      this.balancer.sourceFailed(endpoints.error.details);
      return true;
    }
    this.balancer.setServers((servers as Server[] | undefined) ?? toServers(endpoints.value));
    return true;
  }

  /** Every instance is kept connected, so there is nothing to wake. */
  exitIdle(): void {}

  resetBackoff(): void {}

  destroy(): void {
    this.balancer?.destroy();
    this.balancer = undefined;
  }

  getTypeName(): string {
    return RIBBON;
  }
}
