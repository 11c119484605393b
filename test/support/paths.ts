import { dirname, join } from 'node:path';

const root = dirname(require.resolve('grpc-ribbon/package.json'));

/** A path in the checkout, wherever the compiled code runs from. */
export function fromRoot(...parts: string[]): string {
  return join(root, ...parts);
}
