import assert from 'node:assert/strict';
import { test } from 'node:test';
import { heldForPerson, holdFinder } from '../../../supervisor/queue/held.ts';
import { ago, anEntry, aSpec } from '../../support/records.ts';

const cause = { driver: 'claude', since: ago(30) };
const auth = { kind: 'auth', ...cause };
const limit = { kind: 'usage_limit', ...cause, resets_at: ago(-600) };
const misses = { kind: 'cache_misses', ...cause, base: 'api' };
const orphaned = { kind: 'orphaned', since: ago(30), jobs: ['a.1'] };
const typedLater = { kind: 'continue', created_at: ago(1), lineage: {} };

test('which jobs a hold applies to', () => {
  const cases = [
    [auth, aSpec('a'), true],
    [auth, aSpec('a', { driver: 'codex' }), false],
    [auth, aSpec('a', { created_at: ago(1) }), true],
    [auth, aSpec('a', typedLater), false],
    [auth, aSpec('a', { ...typedLater, cause: { type: 'retry' } }), true],
    [limit, aSpec('a', typedLater), true],
    [misses, aSpec('a'), true],
    [misses, aSpec('a', { base: 'other' }), false],
    [misses, aSpec('a', { lineage: {} }), false],
    [orphaned, aSpec('a'), true],
    [orphaned, aSpec('b'), false],
  ];
  for (const [hold, spec, applies] of cases) {
    assert.equal(holdFinder([hold])(spec) === hold, applies, JSON.stringify([hold, spec]));
  }
});

test('which jobs wait for a person', () => {
  const chain = [anEntry('a'), anEntry('b', { after: ['a'] }), anEntry('c')];
  const cases = [
    [limit, chain, []],
    [{ ...limit, resets_at: null }, chain, ['a.1', 'b.1', 'c.1']],
    [orphaned, chain, ['a.1', 'b.1']],
    [orphaned, [anEntry('a', { kind: 'train' }), anEntry('c')], ['a.1', 'c.1']],
    [auth, [anEntry('a', {}, 'running')], []],
  ];
  for (const [hold, entries, held] of cases) {
    assert.deepEqual([...heldForPerson(entries, [hold])], held, JSON.stringify(hold));
  }
});

test('a job waits for a held retry that was queued after it', () => {
  const retry = {
    ...anEntry('a', { job: 'a.2', driver: 'codex', cause: { type: 'retry' } }),
    job: 'a.2',
  };
  const entries = [anEntry('b', { after: ['a'] }), anEntry('c', { after: ['b'] }), anEntry('d')];
  const held = heldForPerson([...entries, retry], [{ ...cause, kind: 'credit', driver: 'codex' }]);
  assert.deepEqual([...held].sort(), ['a.2', 'b.1', 'c.1']);
});
