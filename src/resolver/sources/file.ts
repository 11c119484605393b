/**
 * A JSON file. Its status is polled, since change notifications miss swapped symlinks, bind mounts
 * and network file systems.
 */
import { readFile, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import * as v from 'valibot';
import { text } from '../../support/values';
import { checkSize } from '../json';
import { pause } from '../pause';
import { SourceError, reasonOf } from '../source';
import type { DiscoveredServers, Source, SourceContext } from '../source';

const CHECK_EVERY_MS = 200;

export const fileSchema = v.strictObject({
  type: v.literal('file'),
  path: v.pipe(text, v.description('A JSON file that holds a list like listOfServers.')),
});

export function fileSource(
  settings: v.InferOutput<typeof fileSchema>,
  { clock, interval }: SourceContext,
): Source {
  const path = resolve(settings.path);
  return {
    async *discover(_serviceName, { signal }) {
      let lastVersion: string | undefined;
      let readAgainAt = 0;
      for (;;) {
        const version = await versionOf(path);
        const isChanged = version !== lastVersion;
        if (isChanged || clock.now() >= readAgainAt) {
          const list = await readList(path);
          // A file that has just changed may be half written, or change again within one tick of
          // its timestamp. So it is read once more, and only then is a failure believed.
          const mayBeUnfinished = isChanged && lastVersion !== undefined;
          if (!(list instanceof Error && mayBeUnfinished)) yield list;
          readAgainAt = isChanged ? 0 : clock.now() + interval;
          lastVersion = version;
        }
        await pause(Math.min(CHECK_EVERY_MS, interval), clock, signal);
      }
    },
  };
}

function versionOf(path: string): Promise<string> {
  return stat(path).then(
    ({ ino, size, mtimeMs, ctimeMs }) => [ino, size, mtimeMs, ctimeMs].join(),
    reasonOf,
  );
}

async function readList(path: string): Promise<DiscoveredServers | Error> {
  try {
    const status = await stat(path);
    // Reading a pipe or a device might never end.
    if (!status.isFile()) throw new SourceError('it is not a regular file');
    checkSize(status.size, 'it');
    const content = new TextDecoder('utf-8', { fatal: true }).decode(await readFile(path));
    // The feed checks every answer.
    return JSON.parse(content) as DiscoveredServers;
  } catch (error) {
    return new SourceError(`cannot read ${path} as JSON: ${reasonOf(error)}`);
  }
}
