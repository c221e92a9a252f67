import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { createProject } from './support/project.ts';
import { until } from './support/until.ts';

const contentsOf = (project) =>
  [project.home, project.repo, project.env.TMPDIR].map((folder) => readdirSync(folder).sort());

for (const driver of ['claude', 'codex']) {
  test(`the demo on ${driver} merges its tasks, books the bill, and touches nothing`, async (t) => {
    const project = await createProject(t);
    const before = contentsOf(project);
    const { notice, steps, usage, billed_usd } = await project.ok('demo', '--driver', driver);

    assert.match(notice, /model is simulated/);
    assert.match(
      steps[2].summary,
      /^4 ok, 4 from the cache\. A retry mended the failed check of \S*stock/,
    );
    assert.match(steps[4].summary, /^Landed 4 forks on typescript\. \S*tax\S* mended/);
    assert.match(steps[6].summary, /^discount-1 ended failed and discount-2 ended ok/);
    assert.match(steps[7].summary, /^Its list had 3, then 1, then no open notes/);
    assert.deepEqual(usage.cache, { hit: 9, partial: 0, miss: 0 });
    assert.ok(Math.abs(usage.total_usd / billed_usd - 1) < 0.001);
    assert.equal(project.world.charges.length, 0, "it does not use the caller's API");
    assert.deepEqual(contentsOf(project), before);
  });
}

test('the demo serves a board, and cleans up when it is stopped', async (t) => {
  const project = await createProject(t);
  const demo = project.start(['demo', '--board']);
  await until(() => demo.output.stdout.includes('\n'));
  assert.equal((await fetch(JSON.parse(demo.output.stdout).url)).status, 200);
  demo.child.kill('SIGINT');
  assert.match((await demo.done).stdout, /"code":"interrupted"/);
  assert.deepEqual(readdirSync(project.env.TMPDIR), []);
});

test('without an agent, the demo says how to get one', async (t) => {
  const project = await createProject(t);
  const { hint } = await project.refuses('binary_missing', ['demo'], { env: { PATH: '' } });
  assert.match(hint, /npm install -g @anthropic-ai\/claude-code/);
});
