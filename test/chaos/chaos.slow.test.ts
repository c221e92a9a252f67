import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runChaos, SEED, skip } from './chaos.ts';

const jobs = Number(process.env.CHAOS_JOBS ?? 30);

test(`${jobs} jobs, some merged, survive chaos with seed ${SEED}`, { skip }, async (t) => {
  const figures = await runChaos(t, { jobs, worktreeShare: 0.3 });
  t.diagnostic(JSON.stringify(figures));
  assert.equal(figures.jobs, jobs);
  for (const figure of ['hand_overs', 'restarts', 'merged']) assert.ok(figures[figure] > 0, figure);
});
