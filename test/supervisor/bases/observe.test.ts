import assert from 'node:assert/strict';
import { test } from 'node:test';
import { baseAfter, warmthAfter } from '../../../supervisor/bases/observe.ts';
import { warmthOf } from '../../../supervisor/bases/warmth.ts';
import { aBase, ago, aSpec, NOW } from '../../support/records.ts';

const EXPIRING = { touched_at: ago(3000), hit_at: null };

test("a first request's verdict moves the base's warmth", () => {
  const cases = [
    ['fork', 'hit', {}, 'warm'],
    ['fork', 'partial', {}, 'cold'],
    ['fork', 'partial', { revived_at: ago(9) }, 'warm'],
    ['fork', 'miss', {}, 'cold'],
    ['ping', 'hit', {}, 'warm'],
    ['ping', 'partial', {}, 'warm'],
    ['ping', 'miss', {}, 'cold'],
  ];
  for (const [kind, verdict, earlier, state] of cases) {
    const base = aBase({ ...EXPIRING, ...earlier });
    const warmth = warmthAfter(base, aSpec('a', { kind }), { verdict, at: ago(1) });
    assert.equal(warmthOf({ ...base, warmth }, NOW), state, `${kind} ${verdict}`);
    assert.equal(warmth.pings_since_use, Number(kind === 'ping' && verdict !== 'miss'));
  }
});

test('the end of upkeep moves it too, and a repeated booking changes nothing more', () => {
  const session = { ...aBase().head, id: 'next', requested_at: ago(1) };
  const cases = [
    ['seal', 'ok', null, { touched_at: ago(1), revived_at: null }],
    ['revive', 'ok', null, { touched_at: ago(1), revived_at: ago(0) }],
    ['revive', 'failed', 'api_error', { failed_revivals: 1, revival_failed_at: ago(0) }],
    ['revive', 'failed', 'auth', { failed_revivals: 0 }],
    ['ping', 'failed', 'no_result', { ping_failed_at: ago(0) }],
  ];
  for (const [kind, status, reason, expected] of cases) {
    const result = { status, reason, ended_at: ago(0), cache: {}, findings: { session } };
    const book = (base) =>
      baseAfter(
        base,
        aSpec('api', { kind }),
        { parent: aBase().head, profile: aBase().profile },
        result,
      );
    const after = book(aBase(EXPIRING));
    assert.deepEqual(after.warmth, { ...after.warmth, ...expected }, `${kind} ${status}`);
    assert.deepEqual(book(after), after);
  }
});
