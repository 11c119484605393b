import { printable } from '../config/wording';

/** Lines with their columns aligned. A very long cell does not widen the others. */
export function table(rows: readonly (readonly string[])[], indent = ''): string {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, { length }] of row.entries()) {
      if (length <= 50) widths[column] = Math.max(widths[column] ?? 0, length);
    }
  }
  return cells
    .map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  '))
    .map((line) => indent + line.trimEnd())
    .join('\n');
}
