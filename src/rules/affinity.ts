import type { Instance, RuleCall } from './rule';

/** nginx gives up on a hash after this many servers that are down. */
const MAX_DOWN = 21;
const MAX_STEPS = 4096;

/**
 * Follows a key's order of preference to the first instance that can take the call, or soon will.
 * An instance that is not open to this call (already tried, full, or in another zone) does not
 * count as down, so that keys keep their affinity inside a small zone.
 */
export function firstUsable(
  call: RuleCall,
  nextChoice: () => Instance,
  hasRoom?: (instance: Instance) => boolean,
): Instance | undefined {
  for (let steps = 0, down = 0; steps < MAX_STEPS && down < MAX_DOWN; steps++) {
    const instance = nextChoice();
    if (call.allows(instance) ? (hasRoom?.(instance) ?? true) : call.awaits(instance)) {
      return instance;
    }
    if (instance.state !== 'ready' && call.considers(instance)) down++;
  }
  return undefined;
}
