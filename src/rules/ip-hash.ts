import * as v from 'valibot';
import type { CallKey } from '../support/call-key';
import { callKey } from '../support/values';
import { firstUsable } from './affinity';
import { forwardedAddress, hostAddress, peerAddress } from './client-address';
import type { AddressBytes } from './client-address';
import type { Instance, Rule, RuleCall } from './rule';
import type { RuleType } from './rule-type';
import { Shares } from './shares';
import { WeightedRoundRobinRule } from './weighted-round-robin';

const HASHES = 6271;

/** Sends each client address to the server that nginx's `ip_hash` would. */
class IpHashRule implements Rule {
  readonly sticky = true;
  private readonly host = hostAddress();
  private readonly fallback = new WeightedRoundRobinRule();
  private shares = new Shares([]);
  private fitsNginx = true;

  constructor(readonly key: CallKey) {}

  update(instances: readonly Instance[]): void {
    this.shares = new Shares(instances);
    this.fitsNginx =
      this.shares.total <= HASHES && instances.every(({ weight }) => Number.isInteger(weight));
    this.fallback.update(instances);
  }

  readonly affinity = (call: RuleCall): string => this.addressOf(call).join();

  choose(candidates: readonly Instance[], call: RuleCall): Instance {
    const address = this.addressOf(call);
    let hash = 89;
    const owner = firstUsable(call, () => {
      for (const byte of address) hash = (hash * 113 + byte) % HASHES;
      return this.ownerOf(hash);
    });
    return owner ?? this.fallback.choose(candidates);
  }

  private addressOf(call: RuleCall): AddressBytes {
    return forwardedAddress(call.key(this.key)) ?? peerAddress(call.parentPeer()) ?? this.host;
  }

  private ownerOf(hash: number): Instance {
    const { total } = this.shares;
    // nginx's remainder would never reach past a weight of 6271, nor tell fractions apart.
    return this.shares.at(this.fitsNginx ? hash % total : (hash / HASHES) * total);
  }
}

export const ipHash: RuleType<{ key: CallKey }> = {
  options: () => ({
    key: v.pipe(
      v.optional(callKey, { metadata: 'x-forwarded-for' }),
      v.description('Where a call has its client address. Default the x-forwarded-for metadata.'),
    ),
  }),
  create: (options) => new IpHashRule(options.key),
};
