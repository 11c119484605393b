import type * as DotProperties from 'dot-properties';
import type { Document, Property } from './property';

/** Reads Java's `.properties` format, in which Spring starts a new document at `#---`. */
export function parseProperties(written: string, file: string): Document[] {
  const { parseLines, Pair } = require('dot-properties') as typeof DotProperties;
  // A space left after a continuation's backslash would silently cut the value short.
  const text = written
    .split(/\r\n?|\n/)
    .map((line) => line.trimEnd())
    .join('\n');

  const documents: Property[][] = [[]];
  let [line, counted] = [1, 0];
  for (const node of parseLines(text, true)) {
    const [start, end] = node.range;
    for (; counted < start; counted++) if (text[counted] === '\n') line++;
    if (node instanceof Pair) {
      documents
        .at(-1)!
        .push({ name: node.key.trim(), value: node.value, where: `${file}:${line}` });
    } else if (/^[#!]---$/.test(text.slice(start, end)) && (text[start - 1] ?? '\n') === '\n') {
      documents.push([]);
    }
  }
  return documents;
}
