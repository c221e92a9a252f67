import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runChaos } from './chaos.ts';

const jobs = Number(process.env.CHAOS_JOBS ?? 40);
const seed = Number(process.env.CHAOS_SEED ?? 1);
const skip = process.platform !== 'linux' && 'verifies through /proc that what it kills is its own';

test(`${jobs} jobs survive chaos with seed ${seed}`, { skip }, async (t) => {
  const figures = await runChaos(t, { jobs, seed });
  t.diagnostic(JSON.stringify(figures));
  assert.equal(figures.jobs, jobs);
  assert.ok(figures.sigkilled.supervisors > 0);
});
