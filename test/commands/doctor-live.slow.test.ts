import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createProject } from '../support/project.ts';

function outcomes({ steps }) {
  return Object.fromEntries(steps.map(({ name, ok }) => [name, ok]));
}

test('doctor --live measures the cache, books what it spends, and leaves only records', async (t) => {
  const project = await createProject(t);
  await project.ok('init', '--check', 'exit 1');
  await project.ok('doctor');
  await project.refuses('child_refused', ['doctor', '--live'], { env: { FORKS_CHILD: 'a.1' } });
  assert.equal(project.world.charges.length, 0);

  const { live } = await project.ok('doctor', '--live');
  assert.deepEqual(outcomes(live), {
    train: true,
    hit: true,
    worktree: true,
    revival: true,
    pin: true,
  });
  const billed = project.world.billedUsd();
  assert.ok(billed < live.cap_usd && live.cap_usd <= 0.25);
  assert.ok(Math.abs(live.spent_usd / billed - 1) < 0.001);
  assert.ok(Math.abs((await project.ok('usage')).total_usd - live.spent_usd) < 1e-6);
  assert.equal(project.git('branch', '--list', 'forks/*'), '');
  assert.deepEqual((await project.ok('wait', '--all')).results, []);
});

test('doctor --live stops at the first miss', async (t) => {
  const project = await createProject(t);
  project.world.caching = false;
  const { live } = await project.exits(4, ['doctor', '--live']);
  assert.deepEqual(outcomes(live), {
    train: true,
    hit: false,
    worktree: null,
    revival: null,
    pin: null,
  });
  assert.equal(project.world.charges.length, 2);
});
