import assert from 'node:assert/strict';
import { test } from 'node:test';
import { baseAfter } from '../../../supervisor/bases/observe.ts';
import { aBase, ago, aSpec } from '../../support/records.ts';

const plain = aBase();
const UNPINNED = { ...plain.head, id: 'unpinned' };
const wanting = { ...plain, profile: { ...plain.profile, wants_pin: true } };
const pinned = { ...wanting, profile: { ...wanting.profile, pins: 1 }, unpinned_head: UNPINNED };
const layer = { ...pinned, unpinned_head: undefined };

const used = (input_tokens, cache_write_tokens) => ({
  usage: { input_tokens, cache_write_tokens },
});
const rejected = (detail) => ({ status: 'failed', api_error_status: 400, reason_detail: detail });

test('what a job shows about the pin decides the head, also when it is booked twice', () => {
  const { id: same } = plain.head;
  const cases = [
    [wanting, 'seal', used(3, 120), ['next', 1], null],
    [wanting, 'seal', used(90, 30), [same, undefined], /did not cache.*ordinary forks/],
    [wanting, 'seal', rejected('Bad request'), [same, undefined], /refused it/],
    [wanting, 'seal', { status: 'killed', reason: 'requested' }, [same, undefined], /requested/],
    [pinned, 'fork', used(9, 4000), [same, 1], null],
    [pinned, 'fork', used(4000, 0), ['unpinned', undefined], /did not cache/],
    [pinned, 'fork', rejected('prompt is too long'), [same, 1], null],
    [pinned, 'fork', rejected('cache_control: no'), ['unpinned', undefined], /refused it/],
    [layer, 'fork', used(4000, 0), [same, 1], /keeps an earlier pin/],
    [plain, 'fork', used(4000, 0), [same, undefined], null],
  ];
  for (const [index, [base, kind, outcome, expected, failure]] of cases.entries()) {
    const session = { ...base.head, id: 'next' };
    const result = { status: 'ok', ended_at: ago(0), cache: {}, findings: { session }, ...outcome };
    const lineage = { profile: base.profile, parent: base.head };
    const book = (current) => baseAfter(current, aSpec('api', { kind }), lineage, result);
    const after = book(base);
    assert.deepEqual([after.head.id, after.profile.pins], expected, `case ${index}`);
    assert.match(after.pin_failure ?? '', failure ?? /^$/, `case ${index}`);
    assert.deepEqual(book(after), after, `case ${index}`);
  }
});
