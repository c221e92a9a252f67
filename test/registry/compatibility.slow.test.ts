// A run that an earlier release wrote must open whole. Add a fixture for each format version, and
// never change one.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { endings } from '../support/jobs.ts';
import { createProject, STAND_IN } from '../support/project.ts';
import { continueDoing, namesOf } from '../support/worktrees.ts';

function readFixture(name) {
  return JSON.parse(readFileSync(new URL(`../fixtures/${name}`, import.meta.url), 'utf8'));
}

/** @param files Maps each path to its text, or to null for a folder, which git could not keep. */
function unpack(project, files) {
  mkdirSync(project.runDir, { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    const path = join(project.runDir, name);
    if (text === null) mkdirSync(path);
    else
      writeFileSync(path, text.replaceAll('$SANDBOX', project.root).replaceAll('$AGENT', STAND_IN));
  }
}

test('a run of format version 1 can be read, and goes on', async (t) => {
  const project = await createProject(t);
  // Its jobs were billed at the default endpoint. Only the stand-in runs, and that sends nothing.
  delete project.env.ANTHROPIC_BASE_URL;
  unpack(project, readFixture('registry-v1.json'));

  const { bases, jobs, attention } = await project.ok('list', '--all');
  assert.deepEqual([bases[0].base, bases[0].tokens, bases[0].retrain_due], ['api', 100_000, false]);
  assert.deepEqual(endings(jobs), [
    'refused.1 failed auth',
    'crashed.1 failed agent_error',
    'tree.1 ok',
    'api.2 ok',
    'Done.2 ok',
    'Done.1 ok',
    'api.1 ok',
    'held.1 queued',
  ]);
  assert.deepEqual(
    attention.map(({ kind }) => kind),
    ['auth'],
  );
  assert.equal((await project.show('done.1')).check.output, 'fine');
  assert.deepEqual((await project.show('tree')).files_changed, ['new.txt']);
  assert.equal((await project.ok('logs', 'crashed')).stderr, 'boom');
  const usage = await project.ok('usage');
  assert.deepEqual([usage.total_usd, usage.estimated_usd, usage.budget_usd], [0.07, 0.01, 5]);

  assert.equal((await project.exits(4, ['wait'])).results.length, 2);
  await project.ok('resume');
  await project.ok('continue', 'Done', '--prompt', 'And on.');
  await project.ok('wait', 'held', 'Done');
  assert.equal((await project.show('Done')).session_id, (await project.show('Done.1')).session_id);
});

/** Also restores the repository, and each worktree on its branch. */
function unpackWithWork(project, fixture) {
  const { files, refs, worktrees } = readFixture(fixture);
  unpack(project, files);
  execFileSync('git', ['fast-import', '--quiet', '--force'], { cwd: project.repo, input: refs });
  project.git('reset', '--hard');
  for (const [branch, path] of Object.entries(worktrees)) {
    project.git('worktree', 'add', path.replace('$SANDBOX', project.root), branch);
  }
}

for (const release of ['0.1', '0.2']) {
  test(`the forks of release ${release} go on: merged, resolved, unmerged and queued`, async (t) => {
    const project = await createProject(t);
    delete project.env.ANTHROPIC_BASE_URL;
    unpackWithWork(project, `run-${release}.json`);
    await project.forks(['wait']);
    const { results } = await project.ok('results');
    assert.deepEqual(
      results.map(({ name, status, landing }) => `${name} ${status} ${landing}`),
      [
        'first ok merged',
        'queued ok unmerged',
        'resolved ok merged',
        'running lost unchanged',
        'unmerged ok unmerged',
      ],
    );
    const diffOf = async (name) => (await project.ok('diff', name)).files.map(({ path }) => path);
    assert.deepEqual(
      [await diffOf('first'), await diffOf('resolved')],
      [
        ['README.md', 'first'],
        ['README.md', 'resolved'],
      ],
    );

    await continueDoing(project, 'first', 'echo two > first');
    await continueDoing(project, 'resolved', 'echo two > resolved');
    assert.deepEqual((await project.ok('results', 'resolved')).results[0].reports, [
      'done',
      'done',
    ]);
    const { merged } = await project.ok('merge', '--all', '--into', 'pr', '--squash');
    assert.deepEqual(namesOf(merged), ['first', 'resolved', 'unmerged', 'queued']);
    const texts = ['README.md', 'first', 'resolved'].map((file) =>
      project.git('show', `pr:${file}`),
    );
    assert.deepEqual(texts, ['both', 'two', 'two']);
  });
}
