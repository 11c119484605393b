/** Prints a Markdown table: the first column is text, the others figures. */
export function printTable(header: string[], rows: string[][]): void {
  const rule = header.map((_, column) => (column === 0 ? '---' : '---:'));
  for (const cells of [header, rule, ...rows]) console.log(`| ${cells.join(' | ')} |`);
  console.log();
}

export function quantile(values: ArrayLike<number>, share: number): number {
  const sorted = Float64Array.from(values).sort();
  return sorted[Math.min(sorted.length - 1, Math.floor(share * sorted.length))];
}

export function mean(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

export function geometricMean(values: readonly number[]): number {
  return Math.exp(mean(values.map(Math.log)));
}

export function percent(share: number, digits = 1): string {
  return `${(share * 100).toFixed(digits)}%`;
}
