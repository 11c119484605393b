/** Draws docs/burst.svg by putting one burst through each of the real limits. */
import { writeFileSync } from 'node:fs';
import { rig } from '../test/limits/support/rig';
import type { TestCall } from '../test/limits/support/rig';
import { fromRoot } from '../test/support/paths';

const LIMITS = [
  { type: 'tokenBucket', rate: 10 },
  { type: 'tokenBucket', rate: 10, maxWait: '1s' },
  { type: 'tokenBucket', rate: 10, maxWait: '2s', warmUp: '2s' },
  { type: 'leakyBucket', rate: 10, capacity: 15 },
  { type: 'fixedWindow', limit: 10 },
  { type: 'slidingWindow', limit: 10 },
];
/** Forty calls in 0.8 s, across the edge of a window. */
const ARRIVALS = Array.from({ length: 40 }, (_, index) => 610 + 20 * index);
const [START_MS, END_MS] = [500, 3500];
const [WIDTH, LEFT, RIGHT, TOP, ROW] = [860, 230, 770, 70, 54];
const COLOURS = { passed: '#0969da', waited: '#bc4c00', refused: '#afb8c1' };

const xOf = (time: number): string =>
  (LEFT + ((time - START_MS) / (END_MS - START_MS)) * (RIGHT - LEFT)).toFixed(1);
const text = (x: number | string, y: number, words: string, style = ''): string =>
  `<text x="${x}" y="${y}" ${style}>${words}</text>`;
const tick = (x: number | string, y: number, height: number, colour: string): string =>
  `<path d="M${x} ${y}v${height}" stroke="${colour}" stroke-width="2"/>`;

function mark(call: TestCall, arrivedAt: number, y: number): string {
  if (call.leftAt === undefined) return tick(xOf(arrivedAt), y + 3, 9, COLOURS.refused);
  const colour = call.leftAt > arrivedAt ? COLOURS.waited : COLOURS.passed;
  return tick(xOf(call.leftAt), y - 20, 20, colour);
}

function row({ type, ...keys }: { type: string }, index: number): string[] {
  const { call, advanceTo, departures } = rig([{ type, ...keys }]);
  const calls = ARRIVALS.map((time) => (advanceTo(time), call()));
  advanceTo(END_MS);
  const y = TOP + 26 + index * ROW;
  const settings = Object.entries(keys).map((entry) => entry.join(' '));
  return [
    text(16, y - 6, type, 'font-weight="bold"'),
    text(16, y + 10, settings.join(', '), 'font-size="12" fill="#57606a"'),
    `<path d="M${LEFT} ${y + 0.5}H${RIGHT}" stroke="#d0d7de"/>`,
    ...calls.map((made, place) => mark(made, ARRIVALS[place]!, y)),
    text(WIDTH - 16, y, `${departures.length} sent`, 'text-anchor="end"'),
  ];
}

export function drawChart(): string {
  const bottom = TOP + LIMITS.length * ROW;
  const legend = [
    ['sent at once', COLOURS.passed],
    ['sent after a wait', COLOURS.waited],
    ['refused', COLOURS.refused],
  ].flatMap(([words, colour], index) => [
    tick(LEFT + index * 170, 42, 14, colour!),
    text(LEFT + index * 170 + 8, 54, words!),
  ]);
  const seconds = [1, 2, 3].flatMap((second) => [
    `<path d="M${xOf(second * 1000)} ${TOP}V${bottom}" stroke="#d0d7de" stroke-dasharray="3"/>`,
    text(xOf(second * 1000), bottom + 16, `${second} s`, 'text-anchor="middle" fill="#57606a"'),
  ]);
  const title = `${ARRIVALS.length} calls in 0.8 s, against limits of 10 a second`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 30}" width="${WIDTH}" font-family="sans-serif" font-size="13" fill="#1f2328">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    text(16, 26, title, 'font-size="16" font-weight="bold"'),
    ...legend,
    ...seconds,
    ...LIMITS.flatMap(row),
    '</svg>\n',
  ].join('\n');
}

export const CHART_PATH = fromRoot('docs/burst.svg');

if (require.main === module) writeFileSync(CHART_PATH, drawChart());
