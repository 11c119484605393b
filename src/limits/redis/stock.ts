import { significant } from '../counter';

interface Lease {
  permits: number;
  /** When its next permit may be used. */
  dueAt: number;
  readonly interval: number;
  readonly expiresAt: number;
}

/** The permits that this process has leased and not yet used, oldest first. */
export class Stock {
  private readonly leases: Lease[] = [];
  private permits = 0;

  size(now: number): number {
    while (this.leases[0] && this.leases[0].expiresAt <= now) {
      this.permits -= this.leases.shift()!.permits;
    }
    return this.permits;
  }

  add(lease: Lease): void {
    if (lease.permits === 0) return;
    this.leases.push(lease);
    this.permits += lease.permits;
  }

  /** The time until the permit after `ahead` others is due. Undefined if it is not in stock. */
  delay(now: number, ahead: number): number | undefined {
    if (ahead >= this.size(now)) return undefined;
    let index = ahead;
    for (const { permits, dueAt, interval } of this.leases) {
      if (index < permits) return significant(dueAt + index * interval - now);
      index -= permits;
    }
    return undefined;
  }

  take(): void {
    const lease = this.leases[0];
    if (!lease) return;
    this.permits--;
    lease.dueAt += lease.interval;
    if (--lease.permits === 0) this.leases.shift();
  }
}
