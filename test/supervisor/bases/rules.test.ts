import assert from 'node:assert/strict';
import { test } from 'node:test';
import { UNTOUCHED } from '../../../registry/bases.ts';
import { BUILT_IN_PRICES } from '../../../registry/prices.ts';
import { NO_USAGE } from '../../../registry/progress.ts';
import { gateOf } from '../../../supervisor/bases/gate.ts';
import { isWorthKeepingWarm } from '../../../supervisor/bases/upkeep.ts';
import { cacheReport } from '../../../supervisor/bases/verdict.ts';
import { warmthOf } from '../../../supervisor/bases/warmth.ts';

const NOW = Date.parse('2026-01-01T12:00:00Z');
const ago = (seconds) => new Date(NOW - seconds * 1000).toISOString();

function baseWith(warmth, grantedTtlS = 3600) {
  return {
    profile: { ttl_s: 3600, model: 'claude-sonnet-5-6' },
    head: { tokens: 100_000, tail_tokens: 10, granted_ttl_s: grantedTtlS },
    warmth: { ...UNTOUCHED, touched_at: ago(100), ...warmth },
  };
}

test('verdicts', () => {
  const verdict = (read, systemTokens = 0) =>
    cacheReport(
      { ...NO_USAGE, cache_read_tokens: read },
      { tokens: 1000, system_tokens: systemTokens },
    ).verdict;
  assert.deepEqual(
    [900, 899, 100, 99].map((read) => verdict(read)),
    ['hit', 'partial', 'partial', 'miss'],
  );
  assert.equal(verdict(400, 400), 'miss', 'only the shared system prefix was read');
});

test('a base is expiring from 75% and cold from 90% of the TTL that was granted', () => {
  const states = [224, 225, 269, 270].map((age) =>
    warmthOf(baseWith({ touched_at: ago(age) }, 300), NOW),
  );
  assert.deepEqual(states, ['warm', 'expiring', 'expiring', 'cold']);
});

test('what the next fork must do', () => {
  const one = [{ created_at: ago(5) }];
  const batch = [...one, ...one];
  const cases = [
    ['open', { hit_at: ago(29) }, batch],
    ['probe', { hit_at: ago(31) }, one],
    ['revive', { hit_at: ago(31) }, batch],
    ['probe', { hit_at: ago(31) }, [{ created_at: ago(90) }, { created_at: ago(90) }]],
    ['wait', { probe: { started_at: ago(59) } }, batch],
    ['open', { probe: { started_at: ago(61) } }, batch],
    ['revive', { touched_at: null }, one],
    ['probe', { revived_at: ago(1) }, batch],
    ['probe', { touched_at: null, revival_failed_at: ago(1) }, batch],
    ['revive', { touched_at: null, revival_failed_at: ago(9) }, batch],
    ['open', { touched_at: null, misses_accepted_at: ago(1) }, batch],
    ['revive', { touched_at: null, misses_accepted_at: ago(4000) }, batch],
    ['revive', { revived_at: ago(90) }, batch],
  ];
  for (const [gate, warmth, waiting] of cases) {
    assert.equal(gateOf(baseWith(warmth), waiting, null, NOW), gate, JSON.stringify(warmth));
  }
});

test('pings stop before they have cost more than a revival, and after one has failed', () => {
  const worth = (warmth) => isWorthKeepingWarm(baseWith(warmth), BUILT_IN_PRICES, NOW);
  // A revival costs $0.40 here, and a ping $0.01044.
  assert.deepEqual(
    [37, 38].map((count) => worth({ pings_since_use: count })),
    [true, false],
  );
  assert.equal(worth({ ping_failed_at: ago(1) }), false);
});
