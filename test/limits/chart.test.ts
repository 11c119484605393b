import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { CHART_PATH, drawChart } from '../../scripts/burst-chart';

describe('the burst chart', () => {
  it('shows what the limits do today (to redraw it: npm run chart:limits)', () => {
    assert.equal(readFileSync(CHART_PATH, 'utf8').replaceAll('\r', ''), drawChart());
  });
});
