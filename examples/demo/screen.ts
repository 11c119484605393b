/** A table that is redrawn in place on a terminal, and printed once anywhere else. */
import { styleText } from 'node:util';
import type { Tally } from './load';

const { stdout } = process;
const WIDTH = 80;
const BAR_CELLS = 6;
const FULL_BAR_SHARE = 0.5;

export function paint(style: Parameters<typeof styleText>[0], text: string): string {
  return stdout.isTTY && stdout.hasColors() ? styleText(style, text) : text;
}

export function print(...lines: string[]): void {
  stdout.write(lines.map((line) => `${line}\n`).join(''));
}

/** Shows `render()` until `work` is done. */
export async function showWhile(work: Promise<void>, render: () => string[]): Promise<void> {
  let drawn = 0;
  const draw = (): void => {
    const lines = render();
    print(...lines.map((line, row) => (drawn ? overwrite(line, row ? 0 : drawn) : line)));
    drawn = lines.length;
  };
  // Lines that wrap cannot be redrawn.
  const live = stdout.isTTY && stdout.columns >= WIDTH && process.env.TERM !== 'dumb';
  const timer = live ? setInterval(draw, 100) : undefined;
  await work;
  clearInterval(timer);
  draw();
}

function overwrite(line: string, rowsUp: number): string {
  return `${rowsUp ? `\x1b[${rowsUp}F` : ''}${line}\x1b[K`;
}

export function table(
  servers: readonly string[],
  troubled: Readonly<Record<string, string>>,
  tallies: readonly Tally[],
): string[] {
  const headings = servers.map((server) => {
    const heading = ` ${server} ${troubled[server] ?? ''}`.padEnd(BAR_CELLS + 6);
    return paint(server in troubled ? 'red' : 'dim', heading);
  });
  const rows = tallies.map((tally) => {
    const shares = servers.map((server) => {
      const share = tally.share(server);
      const percent = `${Math.round(share * 100)}%`.padStart(4);
      return `${percent} ${paint(server in troubled ? 'red' : 'cyan', bar(share))} `;
    });
    const failures = String(tally.failures).padStart(6);
    const p99 = paint('bold', `${Math.round(tally.p99())} ms`.padStart(9));
    return `  ${tally.name.padEnd(13)}${shares.join('')}${failures}${p99}`;
  });
  return [' '.repeat(15) + headings.join('') + paint('dim', 'failed      p99'), ...rows];
}

function bar(share: number): string {
  const eighths = Math.round(Math.min(1, share / FULL_BAR_SHARE) * BAR_CELLS * 8);
  const tip = ' ▏▎▍▌▋▊▉'.charAt(eighths % 8).trim();
  return ('█'.repeat(Math.floor(eighths / 8)) + tip).padEnd(BAR_CELLS);
}
