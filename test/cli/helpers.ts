import { run } from '../../src/cli/run';
import { writeFiles } from '../config/helpers';

export async function cli(...argv: string[]) {
  const [out, err]: string[][] = [[], []];
  const code = await run(argv, { out: (text) => out.push(text), err: (text) => err.push(text) });
  return { code, out: out.join('\n'), err: err.join('\n') };
}

export function configFile(config: unknown): string {
  const text = typeof config === 'string' ? config : JSON.stringify(config, null, 2);
  return writeFiles({ 'config.json': text })[0];
}
