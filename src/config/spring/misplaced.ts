/** Finds settings that look meant for a client's `ribbon` block, but stand outside it. */
import { closest } from '../spelling';
import { printable } from '../wording';
import { problemAt } from './property';
import type { Property } from './property';
import { mappedKey } from './ribbon-keys';

interface Misplaced {
  readonly property: Property;
  readonly rightName: string;
  /** False when the key may as well be the application's own. */
  readonly isCertain: boolean;
}

/** Blocks that a `ribbon` block gets indented under. To Ribbon, each is then a client's name. */
const NOT_CLIENTS = /^(spring|spring\.cloud|server|eureka|feign|zuul|hystrix|default)$/i;

export function findMisplaced(
  properties: readonly Property[],
  isOwn: (name: string) => boolean,
): Misplaced[] {
  const isOurs = (steps: string[]): boolean => steps.length === 0 || isOwn(steps.join('.'));
  const emptyBlocks = new Set<string>();
  const found: Misplaced[] = [];
  for (const property of properties) {
    const parents = property.name.split('.');
    const key = parents.pop()!;
    // Text copied from a web page has no-break spaces, which YAML takes into the key.
    if (key !== key.trim() && (mappedKey(key.trim()) ?? key.trim() === 'ribbon')) {
      throw problemAt(property, 'it is indented with no-break or wide spaces; use plain ones');
    }
    const add = (owner: string[], isCertain: boolean): void => {
      const rightName = printable([...owner, 'ribbon', key].join('.'));
      found.push({ property, rightName, isCertain });
    };
    const [owner, word = ''] = [parents.slice(0, -1), parents.at(-1)];

    if (property.name === '' && /ribbon\./i.test(property.value)) throw notKeys(property);
    if (/^ribbon$/i.test(key) && isOurs(parents)) {
      if (/[:=：]/.test(property.value)) throw notKeys(property);
      emptyBlocks.add(parents.join('.'));
    } else if (!mappedKey(key)) {
      continue;
    } else if (/^ribbon$/i.test(word)) {
      if (isOurs(owner)) continue;
      if (NOT_CLIENTS.test(owner.join('.'))) add([], false);
      else if (isOwn(owner.at(-1)!)) add(owner.slice(-1), false);
    } else if (isOurs(owner) && closest(word, ['ribbon'], 1) && !isOwn(word)) {
      add(owner, true);
    } else if (isOurs(parents)) {
      add(parents, emptyBlocks.has(parents.join('.')));
    }
  }
  return found;
}

/** `ReadTimeout:5` and `ReadTimeout=5` are text to YAML, and no key. */
function notKeys(property: Property): Error {
  return problemAt(property, 'expected keys, each with a plain : and a space after the colon');
}
