import assert from 'node:assert/strict';
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { untilNoSupervisor } from '../support/jobs.ts';
import { standInProject } from '../support/project.ts';
import { doing, forksDoing, inWorktree, namesOf, reasonsOf } from '../support/worktrees.ts';

test('worktrees whose run, and then whose repository, is gone', async (t) => {
  const project = await standInProject(t);
  const names = ['squashed', 'dirty', 'unmerged'];
  await forksDoing(project, Object.fromEntries(names.map((name) => [name, `touch ${name}.txt`])));
  const folders = names.map((name) => inWorktree(project, name));
  const remaining = () => names.filter((_, index) => existsSync(folders[index]));
  await project.ok('merge', 'squashed', 'dirty', '--squash');
  writeFileSync(inWorktree(project, 'dirty', 'mine.txt'), 'mine\n');
  await untilNoSupervisor(project);

  rmSync(project.runDir, { recursive: true });
  const { removed, kept } = await project.ok('clean');
  assert.deepEqual([namesOf(removed), removed[0].abandoned], [['squashed'], folders[0]]);
  assert.deepEqual(reasonsOf(kept), { dirty: 'uncommitted', unmerged: 'unmerged' });
  assert.equal(project.git('branch', '--list', removed[0].branch), '');
  assert.deepEqual(remaining(), ['dirty', 'unmerged']);

  rmSync(join(project.repo, '.git'), { recursive: true });
  const elsewhere = (...flags) => project.exits(0, ['clean', ...flags], { cwd: project.root });
  assert.match((await elsewhere('--discard-unmerged')).warnings[0], /2 worktrees.*--abandoned/);
  assert.equal((await elsewhere('--abandoned')).kept.length, 2);
  await elsewhere('--abandoned', '--discard-unmerged', '--dry-run');
  assert.deepEqual(remaining(), ['dirty', 'unmerged']);
  await elsewhere('--abandoned', '--discard-unmerged');
  assert.deepEqual(remaining(), []);
});

test('--transcripts frees those of cleaned and expired forks, and no other', async (t) => {
  const project = await standInProject(t);
  const folder = join(project.env.HOME, '.claude/projects/stand-in');
  const users = '11111111-1111-4111-8111-111111111111';
  writeFileSync(join(folder, `${users}.jsonl`), '{"parentUuid":null}\n');
  await project.ok('fork', 'api', 'reader', '--prompt', doing('true'));
  await forksDoing(project, { merged: 'touch a', source: 'touch b', unmerged: 'touch c' });
  await project.ok('train', 'layer', '--from', 'source', '--prompt', 'Read on.', '--wait');
  await project.ok('merge', 'merged', 'source');
  const before = readdirSync(folder);
  const fileOf = (name) => `${project.record(`${name}.1`, 'result').findings.session.id}.jsonl`;
  const freed = () => before.filter((file) => !existsSync(join(folder, file))).sort();

  const planned = await project.ok('clean', '--transcripts', '--dry-run');
  assert.deepEqual(freed(), []);
  const { transcripts } = await project.ok('clean', '--transcripts');
  assert.deepEqual([transcripts, freed()], [planned.transcripts, [fileOf('merged')]]);
  await project.refuses('transcript_freed', ['continue', 'merged', '--prompt', 'More.']);

  await project.ok('expire', 'api');
  await project.ok('clean', '--transcripts', '--older-than-days', '1');
  assert.equal(freed().length, 1);
  await project.ok('clean', '--transcripts');
  assert.deepEqual(freed(), ['merged', 'reader', 'unmerged'].map(fileOf).sort());
  assert.ok(existsSync(inWorktree(project, 'unmerged', 'c')));
});
