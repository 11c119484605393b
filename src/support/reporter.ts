import type { RibbonEvent } from './events';
import { trace } from './grpc-internals';

const LISTED_IN_LOG = 50;

/** Hands an event to the user, or else to where a Node operator would look for it. */
export function reportEvent(
  target: string,
  event: RibbonEvent,
  onEvent: ((event: RibbonEvent) => void) | undefined,
): void {
  trace(`${target}: ${describe(event)}`);
  // On a later tick, the user's code cannot re-enter or break the balancer halfway through a change.
  if (onEvent) process.nextTick(onEvent, event);
  else if (event.type === 'warning') {
    process.emitWarning(`${target}: ${describe(event)}`, 'GrpcRibbonWarning');
  }
}

function describe(event: RibbonEvent): string {
  switch (event.type) {
    case 'instances': {
      const { rule, instances } = event;
      const listed = instances.slice(0, LISTED_IN_LOG).map(({ address }) => address);
      if (instances.length > listed.length) listed.push('...');
      return `${rule} over ${instances.length} instances: ${listed.join(', ')}`;
    }
    case 'ejected':
      return `ejected ${event.address} for ${event.duration} ms after ${event.failures} failures`;
    case 'restored':
      return `restored ${event.address}`;
    case 'breaker':
      return `breaker ${event.name} is ${event.state}`;
    case 'warning':
      // A registry's words must not steer the terminal.
      return event.message.replace(/\p{Cc}/gu, ' ');
  }
}
