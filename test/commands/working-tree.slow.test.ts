// Forks that start from uncommitted edits, and `merge --apply`.
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { standInProject } from '../support/project.ts';
import {
  branchOf,
  continueDoing,
  filesOn,
  forksDoing,
  namesOf,
  reasonsOf,
} from '../support/worktrees.ts';

const LINES = '1\n2\n3\n4\n5\n6\n7\n8\n9\n';

async function midSession(t) {
  const project = await standInProject(t, '--start', 'working-tree');
  const put = (file, text) => writeFileSync(join(project.repo, file), text);
  const read = (file) => readFileSync(join(project.repo, file), 'utf8');
  project.commit({ '.gitignore': 'cache\n', lines: LINES, staged: 'old\n', gone: 'old\n' });
  put('staged', 'new\n');
  project.git('add', 'staged');
  project.git('rm', '--quiet', 'gone');
  put('lines', LINES.replace('1', 'one'));
  for (const file of ['helper', 'cache', '.env']) put(file, 'made up\n');
  const gitState = () => [
    project.git('rev-parse', 'HEAD'),
    project.git('ls-files', '--stage'),
    project.git('stash', 'list'),
  ];
  return { project, put, read, gitState };
}

test("a fork starts from the user's files, and its work is applied to them", async (t) => {
  const { project, put, read, gitState } = await midSession(t);
  const before = [gitState(), project.git('status', '--porcelain')];
  const { warnings } = await project.ok(
    'fork',
    'api',
    '--worktree',
    '--prompt',
    'Go.',
    '--dry-run',
  );
  assert.match(warnings.join(), /untracked secrets: \.env/);
  await forksDoing(project, {
    edit: ['sed -i s/5/five/ lines; cat helper staged > seen', '--check', 'test -e helper'],
    clash: 'sed -i s/9/fork/ lines; touch clash',
  });
  assert.deepEqual([gitState(), project.git('status', '--porcelain')], before);
  assert.deepEqual(filesOn(project, branchOf(project, 'edit')), [
    '.gitignore',
    'README.md',
    'helper',
    'lines',
    'seen',
    'staged',
  ]);
  assert.deepEqual((await project.show('edit')).files_changed, ['lines', 'seen']);
  assert.equal((await project.ok('list')).next, 'forks merge --all --apply');

  const mine = read('lines').replace('9', 'nine');
  put('lines', mine);
  const { merged, left_out, undo, checks } = await project.exits(4, ['merge', '--all', '--apply']);
  assert.deepEqual(
    [namesOf(merged), reasonsOf(left_out), checks],
    [['edit'], { clash: 'conflict' }, 1],
  );
  assert.deepEqual([read('lines'), read('seen')], [mine.replace('5', 'five'), 'made up\nnew\n']);
  assert.ok(!existsSync(join(project.repo, 'clash')));
  assert.deepEqual(gitState(), before[0]);

  execSync(undo, { env: project.env });
  assert.deepEqual([read('lines'), existsSync(join(project.repo, 'seen'))], [mine, false]);
  await project.ok('merge', 'edit', '--apply');
  await continueDoing(project, 'edit', 'sed -i s/five/FIVE/ lines');
  await project.ok('merge', 'edit', '--apply');
  assert.equal(read('lines'), mine.replace('5', 'FIVE'));
  assert.deepEqual((await project.ok('merge', 'edit', '--apply')).already_merged, ['edit']);

  project.commit({});
  assert.deepEqual(namesOf((await project.ok('clean')).removed), ['edit']);
});

test('a failed check leaves the working tree alone', async (t) => {
  const { project } = await midSession(t);
  await forksDoing(project, { work: 'touch work' });
  await project.exits(4, ['merge', 'work', '--apply', '--check', '! test -e work']);
  assert.ok(!existsSync(join(project.repo, 'work')));
});

test('such work lands on a branch only where it is shown not to lack those edits', async (t) => {
  const { project } = await midSession(t);
  await forksDoing(project, { work: 'touch work' });
  const { left_out, next } = await project.exits(4, ['merge', 'work', '--into', 'unchecked']);
  assert.deepEqual(
    [reasonsOf(left_out), next],
    [{ work: 'needs_working_tree' }, 'forks merge work --apply'],
  );

  await project.ok('merge', 'work', '--into', 'checked', '--check', 'true');
  assert.equal(project.git('diff', '--name-only', 'main', 'checked'), 'work');
  assert.doesNotMatch(project.git('log', '--format=%s', 'checked'), /Uncommitted/);

  project.git('add', 'helper', 'lines');
  project.git('commit', '--message', 'Mine');
  await project.ok('merge', 'work');
});

test('--start takes any commit', async (t) => {
  const project = await standInProject(t);
  project.commit({ later: 'later\n' });
  await forksDoing(project, { old: ['test ! -e later', '--start', 'HEAD~1'] });
  assert.equal((await project.show('old')).status, 'ok');
  await project.refuses('no_commit', [
    'fork',
    'api',
    '--worktree',
    '--prompt',
    'Go.',
    '--start',
    'none',
  ]);
});

test("merge runs the forks' own checks unless it is told not to", async (t) => {
  const project = await standInProject(t);
  await forksDoing(project, {
    a: ['touch a', '--check', '! test -e b'],
    b: ['touch b', '--check', 'true'],
  });
  const { next } = await project.ok('list');
  const { left_out } = await project.exits(4, next.split(' ').slice(1));
  assert.deepEqual(
    [reasonsOf(left_out), filesOn(project, 'main')],
    [{ b: 'check_failed' }, ['README.md', 'a']],
  );
  assert.equal((await project.ok('merge', 'b', '--no-check')).checks, 0);
});
