import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { waitVerdict } from '../../../commands/waiting/verdict.ts';
import { holds } from '../../support/properties.ts';

const few = fc.nat(3);
const states = fc
  .record({
    mode: fc.constantFrom('all', 'any'),
    moving: few,
    held: few,
    results: few,
    failures: few,
    mustReturn: fc.boolean(),
  })
  .map((state) => ({ ...state, unfinished: state.moving + state.held }));

test('exit 0 never hides a failure, or from --all an unfinished job', () => {
  holds(states, (state) => {
    if (waitVerdict(state) !== 0) return;
    assert.equal(state.failures, 0);
    assert.ok(state.unfinished === 0 || (state.mode === 'any' && state.results > 0));
  });
});

test('a wait blocks only while it may, and a job can still move', () => {
  holds(states, (state) => waitVerdict(state) !== null || (state.moving > 0 && !state.mustReturn));
});

test('--all judges nothing while a job can still move', () => {
  holds(states, (state) => {
    fc.pre(state.mode === 'all' && state.moving > 0);
    assert.equal(waitVerdict(state), state.mustReturn ? 3 : null);
  });
});

test('exit 4 means a failure, or a queue that waits for a person', () => {
  holds(
    states,
    (state) =>
      waitVerdict(state) !== 4 || state.failures > 0 || (state.held > 0 && state.moving === 0),
  );
});
