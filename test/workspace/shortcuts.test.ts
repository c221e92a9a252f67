// Questions that are answered without starting git must get git's own answer.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Run } from '../../registry/run.ts';
import { hasTrackedRecords } from '../../registry/tracked.ts';
import { createScratch } from '../../simulator/scratch.ts';
import { Git } from '../../workspace/git.ts';

async function createRepository(t) {
  const scratch = await createScratch({ PATH: process.env.PATH });
  t.after(() => scratch.close());
  scratch.commit({ 'src/a.js': '1' });
  return scratch;
}

test('HEAD is right on a branch, packed, detached, in a worktree and before any commit', async (t) => {
  const { repo, home, env, git, commit } = await createRepository(t);
  const agrees = (folder) =>
    assert.equal(new Git(folder, env).head(), git('-C', folder, 'rev-parse', 'HEAD').trim());
  agrees(join(repo, 'src'));
  git('pack-refs', '--all');
  agrees(repo);
  git('worktree', 'add', '--quiet', join(home, 'linked'));
  commit({ 'src/a.js': '2' });
  agrees(repo);
  agrees(join(home, 'linked'));
  git('checkout', '--quiet', '--detach', 'HEAD~');
  agrees(repo);
  git('checkout', '--quiet', '--orphan', 'unborn');
  assert.equal(new Git(repo, env).head(), null);
});

test('records that git begins to track are noticed, although they were trusted before', async (t) => {
  const { repo, git } = await createRepository(t);
  const run = new Run(join(repo, '.forks/default'));
  run.create();
  assert.equal(hasTrackedRecords(run), false);
  // As in a clone, which cannot bring a `.git` along.
  rmSync(run.path('.git'), { recursive: true });
  git('add', '--force', run.path('config.json'), run.path('index-2/tracked.json'));
  run.guard();
  assert.equal(hasTrackedRecords(run), true);
  assert.equal(hasTrackedRecords(run), true);
});
