import assert from 'node:assert/strict';
import { test } from 'node:test';
import { decide } from '../../commands/campaign/decide.ts';

const task = (key, rows = 1, after = []) => ({ key, name: key, rows, after });

/** A round that tried these tasks, each given as its key and its rows then. */
function round(number, tried, more = {}) {
  const tries = Object.entries(tried).map(([key, rows]) => ({
    key,
    rows,
    name: `${key}${number}`,
  }));
  return { number, prompt: 'today', is_pilot: false, listed: tries.length, tries, ...more };
}

/** The ending, or else the keys of the tasks that are due. */
function next(tasks, rounds = [], { standings = {}, ...more } = {}) {
  const usual = { prompt: 'today', maxRounds: 10, isFixedList: false, isBudgetSpent: false };
  const standingOf = (name) => ({ problem: null, ...standings[name] });
  const { ended, due } = decide({ tasks, rounds, standingOf, ...usual, ...more });
  return ended ?? due.map(({ task }) => task.key);
}

test('only fewer rows are progress, and two tries without it set a task aside', () => {
  const twice = [round(1, { a: 3, b: 3 }), round(2, { a: 3, b: 3 })];
  const standings = { a1: { hasLanded: true }, a2: { hasLanded: true } };
  assert.deepEqual(next([task('a', 3), task('b', 2)], twice, { standings }), ['b']);
  assert.equal(next([task('a', 4)], twice), 'no_progress');
});

test('a try counts for nothing if it was cut off, or had another prompt', () => {
  const twice = [round(1, { a: 1 }), round(2, { a: 1 })];
  assert.deepEqual(next([task('a')], twice, { standings: { a2: { wasCutOff: true } } }), ['a']);
  assert.deepEqual(next([task('a')], twice, { prompt: 'edited' }), ['a']);
});

test('a blocked or dropped task holds up only those that come after it', () => {
  const tasks = [task('a'), task('b', 1, ['a']), task('c')];
  for (const a1 of [{ isBlocked: true }, { isDropped: true }])
    assert.deepEqual(next(tasks, [round(1, { a: 1 })], { standings: { a1 } }), ['c']);
});

test('a task of a fixed list is done once it has landed', () => {
  const landed = { standings: { a1: { hasLanded: true } } };
  const once = [round(1, { a: 1 })];
  assert.deepEqual(next([task('a')], once, landed), ['a']);
  assert.equal(next([task('a')], once, { ...landed, isFixedList: true }), 'done');
});

test('a pilot is spread over the list, and is not repeated', () => {
  const tasks = [...'abcdef'].map((key) => task(key));
  assert.deepEqual(next(tasks, [], { pilot: 2 }), ['b', 'e']);
  const pilot = round(1, { b: 1, e: 1 }, { is_pilot: true, listed: 6 });
  assert.equal(next(tasks, [pilot], { pilot: 2 }), 'pilot');
});

test('an empty list is done, whatever limit has been reached', () => {
  const once = [round(1, { a: 1 })];
  assert.equal(next([task('a')], once, { isBudgetSpent: true }), 'budget');
  assert.equal(next([task('a')], once, { maxRounds: 1 }), 'rounds');
  assert.equal(next([], once, { isBudgetSpent: true, maxRounds: 1 }), 'done');
});
