import type { Fleet } from './fleet';

const NAMED_INSTANCES = 3;

/** Says why no instance of a listed fleet can take a call. */
export function describeOutage({ instances, selector, settings }: Fleet): string {
  const eligible = instances.filter(selector.eligible);
  if (eligible.length === 0) {
    return instances.some(({ weight }) => weight > 0)
      ? `No instance is in zone "${settings.zone}", and zonePolicy is "only"`
      : 'Every instance has weight 0';
  }
  const reasons = eligible
    .slice(0, NAMED_INSTANCES)
    .map(({ address, link, error }) => `${address} is ${link} (${error})`);
  const others = eligible.length - reasons.length;
  return `No instance is available: ${reasons.join('; ')}${others > 0 ? `; and ${others} more` : ''}`;
}
