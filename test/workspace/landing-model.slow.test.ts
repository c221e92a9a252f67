// Plays random histories of forks and of a user's git against a simple model of what has landed.
// MODEL_RUNS plays more of them, and FC_SEED others.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { History, NAMES, TARGETS } from './landing-model.ts';

const name = fc.constantFrom(...NAMES);
const target = fc.constantFrom(...TARGETS);
const step = (weight, kind, ...args) => ({
  weight,
  arbitrary: fc.tuple(fc.constant(kind), ...args),
});
const anyStep = fc.oneof(
  step(4, 'followUp', name),
  step(1, 'redo', name),
  step(6, 'merge', name, target, fc.boolean()),
  step(2, 'rebase', target),
  step(2, 'dropCommit', name, target),
  step(2, 'cleanAndCollect'),
  step(1, 'apply', name),
  step(2, 'rebuildWithout', name, target),
);
const histories = fc.sample(fc.array(anyStep, { minLength: 14, maxLength: 14 }), {
  seed: Number(process.env.FC_SEED ?? 1),
  numRuns: Number(process.env.MODEL_RUNS ?? 3),
});

for (const [index, steps] of histories.entries()) {
  test(`history ${index + 1}: what lands is the diff, once, and no work is lost`, async (t) => {
    const history = await History.begin(t);
    for (const [count, [kind, ...args]] of steps.entries()) {
      try {
        await history[kind](...args);
        history.assertTargets();
      } catch (error) {
        assert.fail(`After ${JSON.stringify(steps.slice(0, count + 1))}: ${error.stack}`);
      }
    }
    await history.assertNothingLost();
  });
}
