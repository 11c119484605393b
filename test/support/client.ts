import * as grpc from '@grpc/grpc-js';
import { ribbon, ribbonChannel } from '../../src';
import type { RibbonEvent, RibbonOptions } from '../../src';
import { afterTest } from './cleanup';
import { Echo } from './echo';
import { ManualClock } from './manual-clock';
import { seededRandom } from './random';
import { until } from './until';

export const insecure = grpc.credentials.createInsecure();

/** A service config with one `ribbon` block for the balancer and one for every method. */
export function configOf(balancer: object, policy: object = {}, rest: object = {}): any {
  return {
    loadBalancingConfig: [{ ribbon: balancer }],
    methodConfig: [{ name: [{}], ribbon: policy }],
    ...rest,
  };
}

export interface ClientSetUp extends RibbonOptions {
  target?: string;
  credentials?: grpc.ChannelCredentials;
}

/** An Echo client through `ribbon()`, on a manual clock. It is closed when the test ends. */
export function createClient(config: any, setUp: ClientSetUp = {}) {
  const { target = 'ribbon:///echo', credentials = insecure, ...options } = setUp;
  const clock = new ManualClock();
  const events: RibbonEvent[] = [];
  const onEvent = (event: RibbonEvent) => void events.push(event);
  const defaults = { clock, random: seededRandom(), onEvent };
  const client = new Echo(target, credentials, ribbon(config, { ...defaults, ...options }));
  afterTest(() => client.close());
  const channel = ribbonChannel(client);
  return {
    client,
    channel,
    clock,
    events,
    states: () => channel.snapshot().instances.map((instance) => instance.state),
    activeCalls: () => channel.snapshot().instances.map((instance) => instance.activeCalls),
    warnings: () => events.flatMap((event) => (event.type === 'warning' ? [event.message] : [])),
  };
}

/** The same, once no instance is still connecting. */
export async function connect(config: any, setUp?: ClientSetUp) {
  const made = createClient(config, setUp);
  await until(() => made.states().length > 0 && !made.states().includes('connecting'));
  return made;
}
