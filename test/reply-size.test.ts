import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { serializeRecord } from '../system/records.ts';
import { act, standInProject } from './support/project.ts';

test('the replies for launching and collecting 20 tasks total under 8 KB', async (t) => {
  const project = await standInProject(t);
  const answer =
    'Added six tests for the refund path; all pass, and I found no bugs in the module.';
  const tasks = Array.from({ length: 20 }, (_, index) => ({
    name: `review-module-${index}`,
    prompt: act('respond', { result: { result: answer } }),
  }));

  const input = JSON.stringify(tasks);
  const launched = await project.forks(['fork', 'api', '--tasks', '-'], { input });
  const collected = await project.forks(['wait', '--all']);
  assert.deepEqual(
    collected.reply.results.map((result) => result.answer),
    tasks.map(() => answer),
  );
  const bytes = Buffer.byteLength(launched.stdout + collected.stdout);
  t.diagnostic(`${bytes} bytes`);
  assert.ok(bytes < 8000);
});

test('usage shows the latest rows that fit, and totals and counts the rest', async (t) => {
  const project = await standInProject(t);
  const [trained] = project.ledger();
  const copies = Array.from({ length: 500 }, (_, index) => ({
    ...trained,
    job: `copy-${index}.1`,
    cost_usd: 1,
  }));
  appendFileSync(join(project.runDir, 'ledger.jsonl'), copies.map(serializeRecord).join(''));

  const { rows, omitted, jobs, total_usd } = await project.ok('usage');
  assert.deepEqual([rows.at(-1).job, jobs], ['copy-499.1', 501]);
  assert.ok(Math.abs(total_usd - 500 - trained.cost_usd) < 1e-6);
  assert.equal(Number.parseInt(omitted, 10), 501 - rows.length);
  assert.equal((await project.ok('usage', '--full')).rows.length, 501);
});
