import { crc32 } from 'node:zlib';
import { instanceAt } from './candidates';
import type { Instance } from './rule';
import { firstAbove, merge } from './sorted';

/** A point is one number, `hash * OWNERS + the index of its owner`, so that it sorts natively. */
const OWNERS = 2 ** 21;
const MAX_POINTS = 2 ** 20;
const MAX_POINTS_PER_INSTANCE = 160 * 256;

interface Placement {
  readonly index: number;
  readonly points: number;
}

/** The ring of nginx's `hash ... consistent`. */
export class HashRing {
  private points: Float64Array = new Float64Array(0);
  private owners: readonly Instance[] = [];
  private placements = new Map<Instance, Placement>();

  constructor(private readonly virtualNodes: number) {}

  /** Hashes and sorts only the points of instances that are new or have another weight. */
  update(instances: readonly Instance[]): void {
    const owners = instances.filter((instance) => instance.weight > 0);
    const perWeight = pointsPerWeight(owners, this.virtualNodes);
    const placements = new Map<Instance, Placement>();
    const newIndexes = new Int32Array(this.owners.length).fill(-1);
    const added: [Instance, Placement][] = [];
    for (const [index, owner] of owners.entries()) {
      const placement = { index, points: Math.max(1, Math.round(owner.weight * perWeight)) };
      placements.set(owner, placement);
      const before = this.placements.get(owner);
      if (before?.points === placement.points) newIndexes[before.index] = index;
      else added.push([owner, placement]);
    }
    this.points = merge(keptPoints(this.points, newIndexes), newPoints(added));
    this.owners = owners;
    this.placements = placements;
  }

  /** The step at which a key's walk round the ring begins. */
  find(key: string): number {
    return firstAbove(this.points, crc32(key) * OWNERS - 1);
  }

  ownerAt(step: number): Instance {
    return instanceAt(this.owners, ownerOf(this.points[step % this.points.length] ?? 0));
  }
}

function ownerOf(point: number): number {
  return point & (OWNERS - 1);
}

/** `virtualNodes`, unless the weights are so large or so small that the ring must be rescaled. */
function pointsPerWeight(owners: readonly Instance[], virtualNodes: number): number {
  const heaviest = owners.reduce((most, owner) => Math.max(most, owner.weight), 0);
  const total = owners.reduce((sum, owner) => sum + owner.weight, 0);
  const wanted = Math.min(virtualNodes / Math.min(heaviest, 1), MAX_POINTS_PER_INSTANCE / heaviest);
  const excess = (wanted * total) / MAX_POINTS;
  // Rescaling moves keys, so it goes in steps and most changes to the list need none.
  return excess > 1 ? wanted / 2 ** (Math.ceil(Math.log2(excess) * 8) / 8) : wanted;
}

/** Reuses the memory of `points`. */
function keptPoints(points: Float64Array, newIndexes: Int32Array): Float64Array {
  let kept = 0;
  for (let read = 0; read < points.length; read++) {
    const point = points[read] ?? 0;
    const oldIndex = ownerOf(point);
    const newIndex = newIndexes[oldIndex] ?? -1;
    if (newIndex >= 0) points[kept++] = point - oldIndex + newIndex;
  }
  return points.subarray(0, kept);
}

function newPoints(added: readonly [Instance, Placement][]): Float64Array {
  const points = new Float64Array(added.reduce((sum, [, placement]) => sum + placement.points, 0));
  const previous = Buffer.alloc(4);
  let filled = 0;
  for (const [{ address }, placement] of added) {
    const seed = crc32(nginxName(address));
    previous.fill(0);
    for (let made = 0; made < placement.points; made++) {
      const hash = crc32(previous, seed);
      previous.writeUInt32LE(hash);
      points[filled++] = hash * OWNERS + placement.index;
    }
  }
  return points.sort();
}

/** The host or socket path, a zero byte, then the port if there is one. */
function nginxName(address: string): string {
  if (address.startsWith('unix:')) return `${address.slice('unix:'.length)}\0`;
  return address.replace(/:(?=\d+$)/, '\0');
}
