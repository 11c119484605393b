import { printTable } from '../support/report';
import type { Tally } from './load';
import { grown } from './resources';
import type { Resources } from './resources';

/** The rows of the report, and whether any is a breach. */
export class Verdict {
  breached = false;
  private readonly rows: string[][] = [];
  private readonly evidence: string[] = [];

  note(what: string, figure: string | number): void {
    this.rows.push([what, figure.toLocaleString('en'), '']);
  }

  expectNone(what: string, { count, examples }: Tally): void {
    this.check(what, count.toLocaleString('en'), count === 0);
    this.evidence.push(...examples.map((example) => `${what}: ${example}`));
  }

  expectFlat(when: string, before: Resources, after: Resources): void {
    const leaks = grown(before, after);
    for (const [kind, label, digits] of [
      ['heapMiB', 'Heap (MiB)', 1],
      ['sockets', 'Open descriptors', 0],
      ['timers', 'Timers', 0],
    ] as const) {
      const figures = `${before[kind].toFixed(digits)} → ${after[kind].toFixed(digits)}`;
      this.check(`${label} ${when}`, figures, !leaks.includes(kind));
    }
  }

  print(): void {
    printTable(['Measure', 'Result', 'Verdict'], this.rows);
    for (const line of this.evidence) console.log(line);
  }

  private check(what: string, figure: string, holds: boolean): void {
    this.breached ||= !holds;
    this.rows.push([what, figure, holds ? 'ok' : 'BREACH']);
  }
}
