/** The index of the first of the ascending `values` that is above `limit`, else their count. */
export function firstAbove(values: ArrayLike<number>, limit: number): number {
  let low = 0;
  let high = values.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((values[middle] ?? Infinity) > limit) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Two ascending arrays as one. */
export function merge(left: Float64Array, right: Float64Array): Float64Array {
  const merged = new Float64Array(left.length + right.length);
  let fromLeft = 0;
  let fromRight = 0;
  while (fromLeft < left.length && fromRight < right.length) {
    const leftValue = left[fromLeft] ?? Infinity;
    const rightValue = right[fromRight] ?? Infinity;
    if (leftValue <= rightValue) merged[fromLeft++ + fromRight] = leftValue;
    else merged[fromLeft + fromRight++] = rightValue;
  }
  const rest = fromLeft < left.length ? left.subarray(fromLeft) : right.subarray(fromRight);
  merged.set(rest, fromLeft + fromRight);
  return merged;
}
