/**
 * Copies a config into the schema's own spelling, so that the schema needs to know only one.
 * Unknown keys are dealt with here, where the ones that were possible are at hand.
 */
import type * as v from 'valibot';
import { ConfigError } from '../support/config-error';
import { checkDepth, MAX_POLICIES, MAX_VALUES } from './bounds';
import { alternatives, entryOf, keysOf, wordsOf } from './shape';
import type { Shape } from './shape';
import { fold } from './spelling';
import { canonicalKey, likelyFix, wrapperFix } from './unknown-key';
import { describeValue, formatPath, isRecord } from './wording';
import type { Path } from './wording';

/** The keys whose value decides which other keys an object has. */
const DISCRIMINATORS = ['type', 'name', 'strategy'];

/** valibot would leave these out of a record without a word. */
const DROPPED_KEYS = ['__proto__', 'constructor', 'prototype'];

export function respell(schema: v.GenericSchema, input: unknown, warnings: string[]): unknown {
  return new Respeller(warnings).copy(input, alternatives(schema), []);
}

class Respeller {
  private values = 0;

  constructor(private readonly warnings: string[]) {}

  copy(value: unknown, shapes: readonly Shape[], path: Path): unknown {
    checkDepth(path.length, '');
    this.count(1);
    if (typeof value === 'string') return respellWord(value, shapes);
    if (isRecord(value)) return this.copyObject(value, narrow(shapes, value), path);
    if (typeof value !== 'object' || value === null) return value;

    const items = shapes.flatMap((shape) => shape.item ?? []).flatMap(alternatives);
    // valibot would take any of these for an object, and find nothing wrong in it.
    const wantsObject = shapes.some((shape) => shape.entries || shape.type === 'record');
    if (!Array.isArray(value) || (wantsObject && items.length === 0)) {
      const expected = wantsObject ? 'a plain object' : 'a JSON value';
      const got = describeValue(value, path);
      throw new ConfigError(formatPath(path), `expected ${expected}, got ${got}`);
    }
    if (path.length === 1 && path[0] === 'loadBalancingConfig' && value.length > MAX_POLICIES) {
      throw new ConfigError(formatPath(path), `expected at most ${MAX_POLICIES} policies`);
    }
    return Array.from(value, (item: unknown, index) => this.copy(item, items, [...path, index]));
  }

  private count(values: number): void {
    this.values += values;
    if (this.values > MAX_VALUES) {
      throw new ConfigError('', `the config has more than ${MAX_VALUES} values`);
    }
  }

  private copyObject(object: Record<string, unknown>, shapes: Shape[], path: Path): unknown {
    const known = keysOf(shapes);
    const objects = shapes.filter((shape) => shape.entries);
    const isClosed = objects.length > 0 && objects.every(({ type }) => type === 'strict_object');
    const copy = new Map<string, unknown>();
    for (const [written, value] of Object.entries(object)) {
      const key = canonicalKey(written, known) ?? written;
      const here = [...path, key];
      if (DROPPED_KEYS.includes(key) && !isClosed) {
        throw new ConfigError(formatPath(here), 'JavaScript reserves this key');
      }
      // In the standard's JSON, null is a field left out.
      const isAbsent = value === undefined || (value === null && !here.includes('ribbon'));
      if (isAbsent) this.count(1);
      else if (isClosed && !known.includes(key)) this.unknownKey(written, value, known, path);
      else if (copy.has(key)) throw new ConfigError(formatPath(here), 'stands twice; keep one');
      else copy.set(key, this.copy(value, entryOf(shapes, key), here));
    }
    return Object.fromEntries(copy);
  }

  private unknownKey(key: string, value: unknown, known: readonly string[], parent: Path): void {
    this.count(UNKNOWN_KEY_COST);
    const path = formatPath([...parent, key]);
    const fix = likelyFix(key, known) ?? wrapperFix(value, known);
    // gRPC's own parts may gain fields. But a name with a key dropped would match more methods.
    if (fix === undefined && !parent.includes('ribbon') && !parent.includes('name')) {
      this.warnings.push(`${path}: grpc-ribbon does not use this key`);
      return;
    }
    throw new ConfigError(path, `unknown key; ${fix ?? `the keys here are ${known.join(', ')}`}`);
  }
}

/** Looking for a key's likely fix takes about as long as copying this many values. */
const UNKNOWN_KEY_COST = 50;

function respellWord(written: string, shapes: readonly Shape[]): string {
  const words = wordsOf(shapes);
  if (words.includes(written)) return written;
  return words.find((word) => fold(word) === fold(written.trim())) ?? written;
}

/** Keeps the alternatives that the object's `type` or `name` selects, if it selects any. */
function narrow(shapes: readonly Shape[], object: Record<string, unknown>): Shape[] {
  let left = [...shapes];
  for (const [written, value] of Object.entries(object)) {
    if (left.length < 2) break;
    const key = fold(written);
    if (typeof value !== 'string' || !DISCRIMINATORS.includes(key)) continue;
    // A rule's name may come with its Java package.
    const forms = [fold(value), fold(value.slice(value.lastIndexOf('.') + 1))];
    const selected = left.filter((shape) =>
      wordsOf(entryOf([shape], key)).some((word) => forms.includes(fold(word))),
    );
    if (selected.length > 0) left = selected;
  }
  return left;
}
