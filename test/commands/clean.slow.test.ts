import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { untilNoSupervisor } from '../support/jobs.ts';
import { FORKS, standInProject } from '../support/project.ts';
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

/** Go's module cache is like this. */
const READ_ONLY_CACHE = 'mkdir -p cache && touch cache/module && chmod a-w cache';

/** Runs a command without root's right to ignore permissions, and returns its reply. */
function asUser(project, ...args) {
  const dropRight = process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override'] : [];
  const [file, ...rest] = [...dropRight, process.execPath, FORKS, ...args];
  return JSON.parse(spawnSync(file, rest, { cwd: project.repo, env: project.env }).stdout);
}

function allowWrites(folder) {
  execFileSync('chmod', ['-R', 'u+w', folder]);
}

async function projectWithCache(t) {
  const project = await standInProject(t);
  project.commit({ '.gitignore': 'cache\n' });
  project.beforeClose.push(() => allowWrites(project.root));
  return project;
}

for (const isRunGone of [false, true]) {
  const kind = isRunGone ? 'an abandoned worktree' : 'a worktree';
  test(`${kind} that cannot be deleted stops no other, and is finished later`, async (t) => {
    const project = await projectWithCache(t);
    await forksDoing(project, { stuck: `touch a.txt && ${READ_ONLY_CACHE}`, free: 'touch b.txt' });
    const worktrees = dirname(inWorktree(project, 'stuck'));
    await project.ok('merge', '--all');
    await untilNoSupervisor(project);
    if (isRunGone) rmSync(project.runDir, { recursive: true });

    const { removed, kept, error } = asUser(project, 'clean');
    assert.equal(error, undefined);
    assert.deepEqual([namesOf(removed), reasonsOf(kept)], [['free'], { stuck: 'not_removable' }]);
    assert.match(kept[0].reason_detail, /permission denied.*cache.module/);

    allowWrites(worktrees);
    assert.deepEqual(namesOf(asUser(project, 'clean').removed), ['stuck']);
    assert.ok(!existsSync(worktrees));
    assert.equal(project.git('branch', '--list', 'forks/*'), '');
  });
}

test('a merge reports what it landed although its own worktree cannot be deleted', async (t) => {
  const project = await projectWithCache(t);
  await forksDoing(project, { first: 'touch a.txt', second: 'touch b.txt' });
  const worktrees = dirname(dirname(inWorktree(project, 'first')));

  const { merged, warnings, error } = asUser(project, 'merge', 'first', '--check', READ_ONLY_CACHE);
  assert.equal(error, undefined);
  assert.deepEqual(namesOf(merged), ['first']);
  assert.match(warnings.join(), /cannot be deleted/);
  assert.deepEqual(namesOf(asUser(project, 'merge', 'second').merged), ['second']);

  allowWrites(worktrees);
  await project.ok('clean');
  assert.deepEqual(readdirSync(worktrees), []);
});
