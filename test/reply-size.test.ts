import assert from 'node:assert/strict';
import { test } from 'node:test';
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
