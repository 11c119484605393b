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
  return v.optional(v.pipe(schema, v.description(description)), fallback);
}
