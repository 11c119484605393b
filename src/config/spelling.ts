/** Tells another spelling of a name from a slip of the hand. */

/** What `ReadTimeout`, `read-timeout` and `READ_TIMEOUT` have in common. */
export function fold(name: string): string {
  return name.replace(/[-_]/g, '').toLowerCase();
}

/** The candidate that `name` most likely stands for. Longer names may be further off. */
export function closest(
  name: string,
  candidates: Iterable<string>,
  mostEdits = Math.min(3, Math.floor(name.length / 4)),
): string | undefined {
  const folded = fold(name);
  let best: string | undefined;
  let bestEdits = mostEdits + 1;
  for (const candidate of candidates) {
    const edits = editDistance(folded, fold(candidate), bestEdits);
    if (edits < bestEdits) [best, bestEdits] = [candidate, edits];
  }
  return best;
}

/** Insertions, deletions, changes and swaps of neighbours, counted up to `enough`. */
function editDistance(a: string, b: string, enough: number): number {
  if (enough <= 0 || Math.abs(a.length - b.length) >= enough) return enough;
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  if (same === a.length || same === b.length) return Math.abs(a.length - b.length);
  const after = (skipA: number, skipB: number): number =>
    1 + editDistance(a.slice(same + skipA), b.slice(same + skipB), enough - 1);
  const swapped = a[same] === b[same + 1] && a[same + 1] === b[same];
  return Math.min(after(1, 1), after(1, 0), after(0, 1), swapped ? after(2, 2) : enough);
}
