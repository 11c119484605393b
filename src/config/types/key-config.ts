// Printed from the schema. To update it: UPDATE_TYPES=1 npm test

/** The part of a call to read. */
export type KeyConfig =
  | {
      /** The name of a metadata entry. */
      readonly metadata: string;
    }
  | {
      /** The name of a cookie in the `cookie` metadata. */
      readonly cookie: string;
    }
  | {
      /** The path of a field of the request: user.id. */
      readonly field: string;
    };
