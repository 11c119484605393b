export interface ChartRow {
  label: string;
  ours: boolean;
  /** p99 in milliseconds, by scenario. */
  values: number[];
}

const LABELS = 200;
const PANEL = 112;
const GAP = 12;
const ROW = 24;
const TOP = 78;

/** One small bar chart per scenario, side by side on one linear scale. */
export function drawChart(
  scenarios: string[],
  rows: ChartRow[],
  floor: number,
  deadline: number,
): string {
  const width = LABELS + scenarios.length * (PANEL + GAP) + GAP;
  const bottom = TOP + rows.length * ROW;
  const text = (x: number, y: number, content: string, style = '') =>
    `<text x="${x.toFixed(0)}" y="${y}" ${style}>${content}</text>`;
  const parts = [
    `<rect width="100%" height="100%" rx="6" fill="#fff"/>`,
    text(16, 26, 'p99 latency under each fault, in ms', 'font-size="15" font-weight="bold"'),
    text(
      16,
      45,
      `Shorter is better. A healthy fleet gives ${floor.toFixed(0)} ms. A failed call counts as the ${deadline} ms deadline.`,
      'fill="#57606a"',
    ),
  ];
  rows.forEach(({ label, ours }, row) => {
    parts.push(
      text(
        LABELS - GAP,
        TOP + row * ROW + 16,
        label,
        `text-anchor="end"${ours ? ' font-weight="bold"' : ''}`,
      ),
    );
  });
  scenarios.forEach((scenario, column) => {
    const left = LABELS + column * (PANEL + GAP);
    parts.push(text(left, TOP - 8, scenario, 'font-weight="bold"'));
    rows.forEach(({ values, ours }, row) => {
      const [value, top] = [values[column], TOP + row * ROW + 3];
      const length = Math.min(1, value / deadline) * PANEL;
      const inside = length > PANEL - 32;
      parts.push(
        `<rect x="${left}" y="${top}" width="${PANEL}" height="18" fill="#f3f4f6"/>`,
        `<rect x="${left}" y="${top}" width="${length.toFixed(1)}" height="18" fill="${ours ? '#0969da' : '#9aa4af'}"/>`,
        text(
          left + length + (inside ? -4 : 4),
          top + 13,
          value.toFixed(0),
          inside ? 'text-anchor="end"' : '',
        ),
      );
    });
  });
  const size = `width="${width}" height="${bottom + 14}" viewBox="0 0 ${width} ${bottom + 14}"`;
  const font = 'font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#1f2328"';
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${font}>\n${parts.join('\n')}\n</svg>\n`;
}
