import { isIPv4 } from 'node:net';
import os from 'node:os';
import { SourceError } from './source';

/** A name's addresses. Nothing says which belong to one machine, so only one family is counted. */
export interface Families {
  /** One for each instance. */
  readonly counted: readonly string[];
  /** The other family, if there is just one instance that it can belong to. */
  readonly alternates: readonly string[];
}

const LINK_LOCAL = /^(?:169\.254\.|fe[89ab][\da-f]:)/i;

/** The choice ignores which family has more: A and AAAA answers disagree while a fleet scales. */
export function splitFamilies(found: readonly string[]): Families {
  const ips = [...new Set(found)].sort();
  const v4 = ips.filter((ip) => isIPv4(ip));
  // A lookup does not say which interface a link-local address is on, so none can be dialled.
  const v6 = ips.filter((ip) => !isIPv4(ip) && !LINK_LOCAL.test(ip));
  if (v4.length + v6.length === 0) throw new SourceError('it has only link-local addresses');
  const isOneMachine = v4.length <= 1 && v6.length <= 1;
  const usesV6 = v4.length === 0 || (v6.length > 0 && !isOneMachine && hasOnlyIPv6());
  const [counted, others] = usesV6 ? [v6, v4] : [v4, v6];
  return { counted, alternates: counted.length === 1 ? others : [] };
}

function hasOnlyIPv6(): boolean {
  try {
    const own = Object.values(os.networkInterfaces())
      .flatMap((addresses) => addresses ?? [])
      .filter(({ address, internal }) => !internal && !LINK_LOCAL.test(address));
    return own.length > 0 && !own.some(({ address }) => isIPv4(address));
  } catch {
    // Some sandboxes forbid the question.
    return false;
  }
}
