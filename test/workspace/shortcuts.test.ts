// Questions that are answered without starting git must get git's own answer.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Run } from '../../registry/run.ts';
import { hasTrackedRecords } from '../../registry/tracked.ts';
import { createScratch } from '../../simulator/scratch.ts';
import { Git } from '../../workspace/git.ts';
import { unusualEntries } from '../../workspace/index-entries.ts';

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

test('a branch is found loose, packed and moved, and is missed once it is deleted', async (t) => {
  const { repo, home, env, git, commit } = await createRepository(t);
  const linked = join(home, 'linked');
  git('worktree', 'add', '--quiet', '-b', 'forks/a', linked);
  git('branch', 'forks/ab');
  const tips = () =>
    Promise.all(
      ['forks/ab', 'forks', 'a', 'forks/ab~9'].map((name) => new Git(linked, env).tipOf(name)),
    );
  const first = git('rev-parse', 'HEAD');
  assert.deepEqual(await tips(), [first, null, null, null]);
  git('pack-refs', '--all');
  assert.deepEqual(await tips(), [first, null, null, null]);
  commit({ 'src/a.js': '2' });
  git('branch', '--force', 'forks/ab');
  assert.equal((await tips())[0], git('rev-parse', 'HEAD'));
  git('branch', '-D', 'forks/ab');
  assert.equal((await tips())[0], null);

  assert.equal(await new Git(linked, env).currentBranch(), 'forks/a');
  git('checkout', '--quiet', '--detach');
  assert.equal(await new Git(repo, env).currentBranch(), null);
});

test("a change to the index's flags is seen at once", async (t) => {
  const { repo, env, git } = await createRepository(t);
  const overlooked = async () => (await unusualEntries(new Git(repo, env))).map(({ path }) => path);
  assert.deepEqual(await overlooked(), []);
  git('update-index', '--assume-unchanged', 'src/a.js');
  assert.deepEqual(await overlooked(), ['src/a.js']);
  git('update-index', '--no-assume-unchanged', 'src/a.js');
  assert.deepEqual(await overlooked(), []);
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
