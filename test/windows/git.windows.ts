// Worktrees, merge and clean with a Windows git. The stand-in runs its commands in cmd.exe.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { standInProject } from '../support/project.ts';
import {
  branchOf,
  countWorktrees,
  doing,
  filesOn,
  forksDoing,
  inWorktree,
  namesOf,
  reasonsOf,
} from '../support/worktrees.ts';
import { child } from './support.ts';

test('with autocrlf, as Git for Windows is installed, only the edit is merged', async (t) => {
  const project = await standInProject(t);
  project.git('config', 'core.autocrlf', 'true');
  project.commit({ 'edited.txt': 'one\r\n', 'untouched.txt': 'same\r\n' });
  await forksDoing(project, { edit: ['echo two>> edited.txt', '--check', 'echo x> report.txt'] });
  assert.deepEqual((await project.show('edit')).files_changed, ['edited.txt']);

  await project.ok('merge', 'edit', '--squash', '--check', 'type edited.txt');
  assert.equal(project.git('show', 'HEAD:edited.txt'), 'one\ntwo');
  assert.equal(readFileSync(join(project.repo, 'edited.txt'), 'utf8'), 'one\r\ntwo\r\n');
  assert.equal(project.git('status', '--porcelain'), '');
  await project.ok('clean', 'edit');
  assert.equal(countWorktrees(project), 1);
});

test('a conflict is left out until its fork has mended it', async (t) => {
  const project = await standInProject(t);
  project.git('config', 'core.autocrlf', 'true');
  await forksDoing(project, { first: 'echo first> README.md', clash: 'echo clash> README.md' });
  const { merged, left_out } = await project.exits(4, ['merge', '--all', '--resolve']);
  assert.deepEqual([namesOf(merged), left_out[0].files], [['first'], ['README.md']]);
  assert.match(readFileSync(inWorktree(project, 'clash', 'README.md'), 'utf8'), /^=======\r$/m);

  await project.ok('continue', 'clash', '--prompt', doing('echo both> README.md'), '--wait');
  await project.ok('merge', 'clash');
  assert.equal(project.git('show', 'HEAD:README.md'), 'both');
});

test('a file that is renamed only in letter case keeps its new name', async (t) => {
  const project = await standInProject(t);
  await forksDoing(project, { rename: 'git mv README.md Readme.md' });
  await project.ok('merge', 'rename');
  assert.deepEqual(filesOn(project, 'HEAD'), ['Readme.md']);
  assert.ok(readdirSync(project.repo).includes('Readme.md'));
});

test('a path of more than 260 characters is checked out, merged and removed', async (t) => {
  const project = await standInProject(t);
  // It fits in the checkout. The worktree's own path is longer.
  const room = 250 - `${project.repo}/deep/.txt`.length;
  const long = `deep/${'x'.repeat(room)}.txt`;
  project.commit({ [long]: 'kept\n' });
  await forksDoing(project, { edit: 'echo new> new.txt' });
  assert.ok(inWorktree(project, 'edit', long).length > 260);

  await project.ok('merge', 'edit');
  assert.deepEqual(filesOn(project, 'HEAD'), ['README.md', long, 'new.txt']);
  await project.ok('clean', 'edit');
  assert.ok(!existsSync(inWorktree(project, 'edit')));
});

test('a run survives git clean, and its unmerged work survives clean', async (t) => {
  const project = await standInProject(t);
  await forksDoing(project, { edit: 'echo new> new.txt' });
  writeFileSync(join(project.repo, 'litter.txt'), '');
  project.git('clean', '-xdf');
  assert.deepEqual(readdirSync(project.repo).sort(), ['.forks', '.git', 'README.md']);

  assert.deepEqual(reasonsOf((await project.ok('clean')).kept), { edit: 'unmerged' });
  assert.ok(filesOn(project, branchOf(project, 'edit')).includes('new.txt'));
});

test('a worktree that a terminal is still in is cleaned once that has closed', async (t) => {
  const project = await standInProject(t);
  await forksDoing(project, { held: 'echo a> a.txt', free: 'echo b> b.txt' });
  await project.ok('merge', '--all');
  const { program, pid } = child(t, 'bystander');
  const cwd = inWorktree(project, 'held');
  const terminal = spawn(program.file, program.args, { cwd, stdio: 'ignore' });
  project.beforeClose.push(() => terminal.kill());
  await pid();

  const { removed, kept } = await project.ok('clean');
  assert.deepEqual([namesOf(removed), reasonsOf(kept)], [['free'], { held: 'not_removable' }]);
  assert.equal(project.git('-C', cwd, 'status', '--porcelain'), '', 'it is whole');

  terminal.kill();
  await once(terminal, 'exit');
  assert.deepEqual(namesOf((await project.ok('clean')).removed), ['held']);
  assert.ok(!existsSync(cwd));
});
