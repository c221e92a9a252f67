import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { matchesPattern, sortNames } from '../../registry/names.ts';

test('a pattern matches as the regular expression would, in any case', () => {
  const word = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
  const property = fc.property(word('a', 'B', '*'), word('A', 'b'), (pattern, name) => {
    const expected = new RegExp(`^${pattern.replaceAll('*', '.*')}$`, 'i').test(name);
    assert.equal(matchesPattern(pattern, name), expected);
  });
  fc.assert(property, { numRuns: 2000 });
  assert.equal(matchesPattern(`${'*a'.repeat(30)}b`, 'a'.repeat(64)), false);
});

test('names are ordered as people count', () => {
  assert.deepEqual(sortNames(['bug-10', 'Bug-2', 'au', 'bug-1']), [
    'au',
    'bug-1',
    'Bug-2',
    'bug-10',
  ]);
});
