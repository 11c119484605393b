import * as v from 'valibot';

type Described<Schema extends v.GenericSchema> = v.GenericSchema<
  v.InferInput<Schema>,
  v.InferOutput<Schema>
>;

/** An optional key, with the description that editors show for it. */
export function key<Schema extends v.GenericSchema>(
  schema: Schema,
  description: string,
): v.OptionalSchema<Described<Schema>, undefined>;
export function key<Schema extends v.GenericSchema>(
  schema: Schema,
  description: string,
  fallback: v.InferInput<Schema>,
): v.OptionalSchema<Described<Schema>, NonNullable<v.InferInput<Schema>>>;
export function key(
  schema: v.GenericSchema,
  description: string,
  fallback?: unknown,
): v.GenericSchema {
  // Inside `optional` it would follow a duration's transform, where the JSON Schema stops reading.
  return v.pipe(v.optional(schema, fallback), v.description(description));
}

export function requiredKey<Schema extends v.GenericSchema>(
  schema: Schema,
  description: string,
): Described<Schema> {
  // `lazy` does for the description here what `optional` does above.
  return v.pipe(
    v.lazy(() => schema),
    v.description(description),
  );
}
