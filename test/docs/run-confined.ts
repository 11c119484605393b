import { runNode } from '../support/run';

/** Runs Node with no network but `addresses`, and none of our variables, such as a proxy's. */
export function runConfined(args: string[], addresses: string[], cwd?: string) {
  const env = { ALLOWED_ADDRESSES: addresses.join() };
  return runNode(['--require', require.resolve('./confine.js'), ...args], { cwd, env });
}
