// Queues and jobs that nothing would move, or report, by themselves.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ageBase, endings, keepersOf, killAndAwait, untilResult } from '../support/jobs.ts';
import { destroy, lives, look, NEEDS_PROC, processesOfJob, signal } from '../support/processes.ts';
import { act, createProject, STAND_IN, standInProject } from '../support/project.ts';
import { until } from '../support/until.ts';
import { forkDoing, untilPidIn } from '../support/worktrees.ts';

const skip = NEEDS_PROC;

test('a command adopts the jobs of a dead supervisor whose keeper is stopped', {
  skip,
}, async (t) => {
  const project = await standInProject(t, '--max-parallel', '1');
  const go = join(project.home, 'go');
  await project.ok('fork', 'api', 'a', '--prompt', act('respond', { untilFile: go }, 'result'));
  await project.ok('fork', 'api', 'b', '--prompt', 'Go.');
  const { supervisor } = await processesOfJob(project, 'a.1');
  const [keeper] = keepersOf(supervisor.pid).map(look);
  project.beforeClose.push(() => destroy(keeper));
  signal(keeper, 'SIGSTOP');
  await until(() => look(keeper.pid).state === 'T');
  await destroy(supervisor);

  await project.ok('list');
  assert.notEqual(project.ownerPid('a.1'), supervisor.pid);
  writeFileSync(go, '');
  assert.deepEqual(endings((await project.ok('wait', '--all')).results), ['a.1 ok', 'b.1 ok']);

  signal(keeper, 'SIGCONT');
  await until(() => !lives(keeper));
  assert.deepEqual(
    project.ledger().map(({ job }) => job),
    ['api.1', 'a.1', 'b.1'],
  );
});

test('a probe whose supervisor died during its checkout starts again', { skip }, async (t) => {
  const project = await standInProject(t);
  project.commit({ '.gitattributes': '*.dat filter=slow\n', 'old.dat': 'data\n' });
  const [pidFile, go] = ['filter', 'go'].map((name) => join(project.home, name));
  const filter = `echo $$ > '${pidFile}'; until [ -e '${go}' ]; do sleep 0.05; done; cat`;
  project.git('config', 'filter.slow.smudge', filter);
  ageBase(project, 60);
  await forkDoing(project, 'a', 'touch new');
  await untilPidIn(pidFile);
  await killAndAwait(project.ownerPid('a.1'));
  writeFileSync(go, '');
  await project.ok('wait', 'a', '--timeout-s', '30');
});

test("wait returns when a job comes after another agent's held retry", { skip }, async (t) => {
  const project = await createProject(t);
  await project.ok('train', 'api', '--binary', STAND_IN, '--prompt', 'Read.', '--wait');
  await project.ok('train', 'cx', '--driver', 'codex', '--prompt', 'Read.', '--wait');
  const go = join(project.home, 'go');
  const check = `until [ -e '${go}' ]; do sleep 0.05; done; false`;
  await project.ok('fork', 'cx', 'parent', '--prompt', 'Go.', '--check', check, '--retries', '1');
  await project.ok('fork', 'api', 'child', '--prompt', 'Go.', '--after', 'parent');
  await until(() => project.record('parent.1', 'check'));

  const message = 'You exceeded your current quota, please check your plan and billing details.';
  project.world.script = () => ({ error: { status: 429, type: 'insufficient_quota', message } });
  await project.exits(4, ['fork', 'cx', 'broke', '--read-only', '--prompt', 'Go.', '--wait']);
  writeFileSync(go, '');
  await untilResult(project, 'parent.1');

  const { attention, queued } = await project.exits(4, ['wait', 'child', '--timeout-s', '15']);
  assert.deepEqual([attention[0].kind, queued], ['credit', 1]);
});
