/** Reads a valibot schema as data, to learn which keys and words may stand at a place. */

/** The parts of valibot's schemas that describe their structure. */
export interface Shape {
  readonly type: string;
  readonly wrapped?: Shape;
  readonly getter?: (input: unknown) => Shape;
  /** Schemas in a union or variant, values in a picklist. */
  readonly options?: readonly unknown[];
  readonly literal?: unknown;
  readonly entries?: Readonly<Record<string, Shape>>;
  readonly item?: Shape;
}

/** What `shape` allows, with optional, lazy, union and variant schemas opened up. */
export function alternatives(shape: Shape): Shape[] {
  if (shape.wrapped) return alternatives(shape.wrapped);
  // Given no input, a lazy schema shows every form that it takes.
  if (shape.getter) return alternatives(shape.getter(undefined));
  if (shape.type !== 'union' && shape.type !== 'variant') return [shape];
  return (shape.options as Shape[]).flatMap(alternatives);
}

/** The fixed strings that these alternatives accept. */
export function wordsOf(shapes: readonly Shape[]): string[] {
  return shapes
    .flatMap((shape) => shape.options ?? [shape.literal])
    .filter((word) => typeof word === 'string');
}

export function keysOf(shapes: readonly Shape[]): string[] {
  return [...new Set(shapes.flatMap((shape) => Object.keys(shape.entries ?? {})))];
}

export function entryOf(shapes: readonly Shape[], key: string): Shape[] {
  return shapes.flatMap(({ entries }) =>
    entries && Object.hasOwn(entries, key) ? alternatives(entries[key]!) : [],
  );
}
