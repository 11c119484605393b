import assert from 'node:assert/strict';

/** Checks that `counts` stand in the proportions of `weights`, to within `tolerance` of the whole. */
export function assertShares(counts: number[], weights: number[], tolerance = 0.02): void {
  const fractions = (values: number[]) => {
    const total = values.reduce((sum, value) => sum + value, 0);
    return values.map((value) => value / total);
  };
  const expected = fractions(weights);
  assert.equal(counts.length, weights.length);
  assert.ok(
    fractions(counts).every((share, index) => Math.abs(share - expected[index]) <= tolerance),
    `${counts.join(':')} is not in the proportions ${weights.join(':')}`,
  );
}
