/** Each contender has one config for every scenario. */
import { ribbon } from 'grpc-ribbon';
import { insecure } from '../../test/support/client';
import { Echo } from '../../test/support/echo';
import { startHaproxy, startNginx } from './proxies';
import type { Shape } from './scenarios';

export type Contender = (
  addresses: string[],
  shape: Shape,
) => Promise<{ client: any; stop?(): Promise<void> }>;

const roundRobin = [{ round_robin: {} }];
const retryThrottling = { maxTokens: 100, tokenRatio: 0.2 };
const retryPolicy = {
  maxAttempts: 3,
  initialBackoff: '0.005s',
  maxBackoff: '0.1s',
  backoffMultiplier: 2,
  retryableStatusCodes: ['UNAVAILABLE'],
};
const outlierDetection = {
  interval: { seconds: 1, nanos: 0 },
  base_ejection_time: { seconds: 10, nanos: 0 },
  max_ejection_percent: 50,
  failure_percentage_ejection: {
    threshold: 50,
    enforcement_percentage: 100,
    minimum_hosts: 2,
    request_volume: 10,
  },
  child_policy: roundRobin,
};
const loadReports = {
  enable_oob_load_report: true,
  oob_load_reporting_period: '0.2s',
  blackout_period: '0.2s',
  weight_update_period: '0.2s',
};

function stock(config: (shape: Shape) => object): Contender {
  return async (addresses, shape) => {
    const options = { 'grpc.service_config': JSON.stringify(config(shape)) };
    return { client: new Echo(`ipv4:${addresses.join()}`, insecure, options) };
  };
}

function behind(start: typeof startNginx): Contender {
  return async (addresses, { deadline }) => {
    const proxy = await start(addresses, deadline);
    return { client: new Echo(proxy.address, insecure), stop: () => proxy.stop() };
  };
}

function ours(policy: object, balancer: object = {}): Contender {
  return async (listOfServers) => {
    const config = {
      loadBalancingConfig: [{ ribbon: { listOfServers, ...balancer } }],
      methodConfig: [{ name: [{}], ribbon: policy }],
    };
    return { client: new Echo('ribbon:///bench', insecure, ribbon(config)) };
  };
}

/** The peer is given what ours has to learn: the 97th percentile of the service time. */
function hedgingDelay({ serviceTime, sigma }: Shape): string {
  return `${((serviceTime * Math.exp(1.88 * sigma - sigma ** 2 / 2)) / 1000).toFixed(3)}s`;
}

function hedging(loadBalancingConfig: object[]): Contender {
  return stock((shape) => {
    const hedgingPolicy = {
      maxAttempts: 3,
      hedgingDelay: hedgingDelay(shape),
      nonFatalStatusCodes: ['UNAVAILABLE'],
    };
    return { loadBalancingConfig, methodConfig: [{ name: [{}], hedgingPolicy }], retryThrottling };
  });
}

export const CONTENDERS: Record<string, Contender> = {
  round_robin: stock(() => ({ loadBalancingConfig: roundRobin })),
  'retries + outlier detection': stock(() => ({
    loadBalancingConfig: [{ outlier_detection: outlierDetection }],
    methodConfig: [{ name: [{}], retryPolicy }],
    retryThrottling,
  })),
  hedging: hedging(roundRobin),
  'hedging + outlier detection': hedging([{ outlier_detection: outlierDetection }]),
  weighted_round_robin: stock(() => ({
    loadBalancingConfig: [{ weighted_round_robin: loadReports }],
    methodConfig: [{ name: [{}], retryPolicy }],
    retryThrottling,
  })),
  nginx: behind(startNginx),
  HAProxy: behind(startHaproxy),
  'grpc-ribbon': ours({}),
  'grpc-ribbon, hedged': ours({ hedge: {} }),
  'grpc-ribbon, adaptiveConcurrency': ours({ limits: [{ type: 'adaptiveConcurrency' }] }),
  'grpc-ribbon, WeightedResponseTimeRule': ours({}, { rule: 'WeightedResponseTimeRule' }),
};
