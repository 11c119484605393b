import type { FleetInstance } from './instance';

// The local zone takes every call while this share of its instances is usable.
const HEALTHY_SHARE = 0.7;

/** Zone names are compared without regard to case, as Ribbon does. */
export function isInZone(instance: FleetInstance, zone: string): boolean {
  return instance.zone === zone || instance.zone?.toLowerCase() === zone.toLowerCase();
}

/** The share of calls that should stay in the caller's zone under `zonePolicy: prefer`. */
export function localShare(instances: readonly FleetInstance[], zone: string): number {
  let usable = 0;
  let judged = 0;
  for (const instance of instances) {
    // One that is still connecting has not failed: a scale-up must not push calls out of the zone.
    if (instance.weight === 0 || instance.state === 'connecting') continue;
    if (!isInZone(instance, zone)) continue;
    judged++;
    if (instance.state === 'ready') usable++;
  }
  return usable === 0 ? 0 : Math.min(1, usable / judged / HEALTHY_SHARE);
}
