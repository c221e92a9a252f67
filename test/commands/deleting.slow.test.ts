// Nothing is deleted or damaged without proof that it may go.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { appendFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { standInProject } from '../support/project.ts';
import {
  branchOf,
  doing,
  forkDoing,
  forksDoing,
  inWorktree,
  namesOf,
  reasonsOf,
} from '../support/worktrees.ts';

test('an attempt that failed in its setup does not supersede the one that worked', async (t) => {
  const project = await standInProject(t);
  await forkDoing(project, 'bug', 'touch fix', '--attempts=2', '--setup=test $FORKS_NAME = bug-2');
  await project.exits(4, ['wait']);
  const { removed, kept } = await project.ok('clean');
  assert.deepEqual([namesOf(removed), reasonsOf(kept)], [['bug-1'], { 'bug-2': 'unmerged' }]);
  assert.deepEqual(namesOf((await project.ok('merge', '--all')).merged), ['bug-2']);
});

test('a branch made to look at one attempt does not choose it', async (t) => {
  const project = await standInProject(t);
  await forkDoing(project, 'bug', 'touch $FORKS_NAME', '--attempts=2', '--wait');
  project.git('branch', 'look', branchOf(project, 'bug-1'));
  assert.deepEqual(reasonsOf((await project.ok('clean')).kept), { 'bug-2': 'unmerged' });
});

test('an edit that git was told to overlook keeps a worktree', async (t) => {
  const project = await standInProject(t);
  await forksDoing(project, { assumed: 'touch a', skipped: 'touch b' });
  await project.ok('merge', '--all');
  const flags = { assumed: '--assume-unchanged', skipped: '--skip-worktree' };
  for (const [name, flag] of Object.entries(flags)) {
    project.git('-C', inWorktree(project, name), 'update-index', flag, 'README.md');
    appendFileSync(inWorktree(project, name, 'README.md'), 'mine\n');
  }
  const { kept } = await project.ok('clean');
  assert.deepEqual(reasonsOf(kept), { assumed: 'uncommitted', skipped: 'uncommitted' });
});

test('a disk that fills during the fast-forward leaves the checkout as it was', async (t) => {
  const project = await standInProject(t);
  const folder = join(project.repo, 'data');
  mkdirSync(folder);
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=1m', 'tmpfs', folder]).status !== 0) {
    return t.skip('needs the right to mount a tmpfs');
  }
  project.beforeClose.push(() => spawnSync('umount', ['-l', folder]));
  project.commit({ '.gitignore': 'ballast\n', 'data/old': 'old\n', gone: 'gone\n' });
  const grow = 'seq 50000 > data/old; seq 50000 > data/new; echo changed > README.md; rm gone';
  await forksDoing(project, { grows: grow });
  const head = project.git('rev-parse', 'HEAD');
  writeFileSync(join(folder, 'ballast'), Buffer.alloc(900_000));

  assert.match((await project.refuses('git_failed', ['merge', 'grows'])).hint, /disk is full/);
  assert.equal(project.git('status', '--porcelain'), '');
  assert.equal(project.git('rev-parse', 'HEAD'), head);
  assert.equal(readFileSync(join(folder, 'old'), 'utf8'), 'old\n');

  rmSync(join(folder, 'ballast'));
  assert.deepEqual(namesOf((await project.ok('merge', 'grows')).merged), ['grows']);
  assert.equal(project.git('status', '--porcelain'), '');
});

test('clean lists the worktrees and branches for all forks at once, not for each', async (t) => {
  const project = await standInProject(t);
  const flags = ['--prompt', `{line} ${doing('touch $FORKS_NAME')}`, '--worktree', '--wait'];
  const input = Array.from({ length: 12 }, (_, index) => `task ${index}`).join('\n');
  await project.exits(0, ['fork', 'api', '--tasks', '-', ...flags], { input });
  const env = { FORKS_DEBUG: '1' };
  const { stderr, reply } = await project.forks(['clean', '--dry-run'], { env });
  assert.equal(reply.kept.length, 12);
  assert.equal(stderr.match(/worktree list/g).length, 1);
  assert.equal(stderr.match(/for-each-ref.*refs\/heads$/gm).length, 1);
});
