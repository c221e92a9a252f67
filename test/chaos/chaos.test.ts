import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runChaos, SEED, skip } from './chaos.ts';

test(`40 plain jobs survive chaos with seed ${SEED}`, { skip }, async (t) => {
  const figures = await runChaos(t, { jobs: 40, worktreeShare: 0 });
  t.diagnostic(JSON.stringify(figures));
  assert.equal(figures.jobs, 40);
  assert.ok(figures.sigkilled.supervisors > 0);
});
