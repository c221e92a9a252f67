// A filter that hangs, as git-lfs does on a dead network.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { isAlive, killAndAwait } from '../support/jobs.ts';
import { standInProject } from '../support/project.ts';
import { until } from '../support/until.ts';
import { forkDoing, inWorktree, untilPidIn } from '../support/worktrees.ts';

/** Returns the project, and a function that waits for the filter and gives its pid. */
async function withHangingFilter(t, direction, pattern) {
  const project = await standInProject(t);
  project.commit({ '.gitattributes': `${pattern} filter=hang\n`, 'old.dat': 'data\n' });
  const pidFile = join(project.home, 'filter');
  project.git('config', `filter.hang.${direction}`, `echo $$ > '${pidFile}'; exec sleep 600`);
  return { project, untilFilter: () => untilPidIn(pidFile) };
}

const LIMITS = [
  ['the deadline', ['--max-minutes', '0.03'], 'timeout', null],
  ['the stall rule', ['--stall-after-s', '2'], 'killed', 'stalled'],
];
for (const [limit, flags, status, reason] of LIMITS) {
  test(`${limit} ends a checkout that hangs`, async (t) => {
    const { project, untilFilter } = await withHangingFilter(t, 'smudge', 'old.dat');
    await forkDoing(project, 'a', 'true', ...flags);
    const filter = await untilFilter();
    await project.exits(4, ['wait', 'a']);
    const job = await project.show('a');
    assert.deepEqual([job.status, job.reason, isAlive(filter)], [status, reason, false]);
  });
}

test('a checkout shows as activity, and kill ends it although its supervisor died', async (t) => {
  const { project, untilFilter } = await withHangingFilter(t, 'smudge', 'old.dat');
  await forkDoing(project, 'a', 'true');
  const filter = await untilFilter();
  await until(async () => (await project.show('a')).activity === 'git: making the worktree');
  await killAndAwait(project.ownerPid('a.1'));
  const { jobs } = await project.ok('kill', 'a');
  assert.deepEqual([jobs[0].status, isAlive(filter)], ['killed', false]);
});

test('the deadline ends a commit that hangs, and the work stays in the worktree', async (t) => {
  const { project, untilFilter } = await withHangingFilter(t, 'clean', 'new.dat');
  await forkDoing(project, 'a', 'echo work > new.dat', '--max-minutes', '0.15');
  const filter = await untilFilter();
  const { results } = await project.exits(4, ['wait', 'a']);
  assert.deepEqual([results[0].status, isAlive(filter)], ['timeout', false]);
  assert.match(results[0].warnings[0], /still in the worktree/);
  assert.ok(existsSync(inWorktree(project, 'a', 'new.dat')));
});

test('kill lets a supervisor finish a slow save', async (t) => {
  const project = await standInProject(t);
  project.commit({ '.gitattributes': 'new.dat filter=slow\n' });
  const slowOnce = '[ -e ~/begun ] || { touch ~/begun; sleep 7; touch ~/finished; }; cat';
  project.git('config', 'filter.slow.clean', slowOnce);
  await forkDoing(project, 'a', 'echo work > new.dat; touch ~/written; sleep 600');
  await until(() => existsSync(join(project.home, 'written')));
  await project.ok('kill', 'a');
  assert.deepEqual((await project.show('a')).files_changed, ['new.dat']);
  assert.ok(existsSync(join(project.home, 'finished')));
});

test("a merge's deadline ends a checkout that hangs", async (t) => {
  const { project, untilFilter } = await withHangingFilter(t, 'smudge', 'new.dat');
  await forkDoing(project, 'a', 'echo work > new.dat', '--wait');
  await project.refuses('git_failed', ['merge', 'a', '--max-minutes', '0.04']);
  assert.equal(isAlive(await untilFilter()), false);
});
