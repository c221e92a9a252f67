import assert from 'node:assert/strict';

/** Runs one job to its end, however it ends, and returns its result. */
export async function runJob(project, ...args) {
  const { reply, stdout } = await project.forks([...args, '--wait']);
  assert.ok(reply.results?.length === 1, stdout);
  const { job, ...shortForm } = reply.results[0];
  return { ...shortForm, ...project.record(job, 'result') };
}

export function chargesFor(project, text) {
  return project.world.charges.filter(({ prompt }) => prompt.includes(text));
}

export function assertBookedAsBilled(job, charges) {
  const sum = (field) => charges.reduce((total, charge) => total + charge[field], 0);
  assert.deepEqual(job.usage, {
    input_tokens: sum('inputTokens'),
    cache_read_tokens: sum('readTokens'),
    cache_write_tokens: sum('writtenTokens'),
    output_tokens: sum('outputTokens'),
  });
  assert.ok(job.cost_usd > 0 && Math.abs(job.cost_usd - sum('costUsd')) < 1e-7, `${job.cost_usd}`);
  assert.equal(job.cost_estimated, false);
}
