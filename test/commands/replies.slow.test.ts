import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { wait } from '../../commands/wait.ts';
import { act, STAND_IN, standInProject } from '../support/project.ts';
import { until } from '../support/until.ts';
import { doing } from '../support/worktrees.ts';

const promptOf = (project, job) => readFileSync(project.jobFile(job, 'prompt.md'), 'utf8');

test('every command in a hint carries the run, and `list` names a run that is at work', async (t) => {
  const project = await standInProject(t);
  const mine = ['--run', 'mine'];
  await project.ok('train', 'api', '--prompt', 'Read.', '--binary', STAND_IN, '--wait', ...mine);
  const failing = ['fork', 'api', 'a', '--prompt', act({ exit: 1 }), '--wait', ...mine];
  const hints = [
    (await project.exits(4, failing)).results[0].hint,
    (await project.ok('show', 'a', ...mine)).job.hint,
    (await project.ok('list', ...mine)).jobs[0].hint,
    (await project.refuses('not_found', ['show', 'b', ...mine])).hint,
  ];
  for (const hint of hints) {
    for (const command of hint.match(/`forks [^`]*`/g)) assert.match(command, / --run mine`$/);
  }

  assert.equal((await project.ok('list')).other_runs, undefined);
  await project.ok('fork', 'api', 'b', '--prompt', act('respond', 'hang'), ...mine);
  assert.deepEqual((await project.ok('list')).other_runs, [
    { run: 'mine', unfinished: 1, next: 'forks list --run mine' },
  ]);
});

test('a failure that a retry mended has no hint, and others get the task and its report', async (t) => {
  const project = await standInProject(t);
  const seen = join(project.env.HOME, 'seen');
  const check = `test -e ${seen} || { touch ${seen}; false; }`;
  const prompt = `Count the owls. ${act('respond', { result: { result: 'Nine.' } })}`;
  await project.ok('fork', 'api', 'a', '--prompt', prompt, '--check', check, '--retries', '1');
  const { results, next } = await project.ok('wait', '--all');
  const failure = results.find(({ job }) => job === 'a.1');
  assert.deepEqual([failure.mended, failure.hint, next], [true, undefined, 'forks usage']);

  await project.ok('fork', 'api', 'b', '--prompt', 'Sum up.', '--with-results', 'a', '--wait');
  const [, line] = promptOf(project, 'b.1').match(/Sum up.*<results>\n(.*)\n<\/results>/s);
  assert.deepEqual([JSON.parse(line).task, JSON.parse(line).answer], [prompt, 'Nine.\n\ndone']);
});

test('a fork is told its check and commands, and a follow-up what the check printed', async (t) => {
  const project = await standInProject(t);
  const flags = ['--check', 'echo $((6 * 7)); false', '--allowed-tools', 'Bash(make lint)'];
  await project.exits(4, ['fork', 'api', 'a', '--prompt', 'Go.', ...flags, '--wait']);
  assert.match(promptOf(project, 'a.1'), /6 \* 7.*may run: .*`make lint`/s);
  await project.exits(4, ['continue', 'a', '--prompt', 'Mend it.', '--wait']);
  assert.match(promptOf(project, 'a.2'), /Mend it.*6 \* 7.*ended:\s+42/s);
});

test('a fork that resolves a conflict is told the task and report of the other side', async (t) => {
  const project = await standInProject(t);
  for (const name of ['a', 'b']) {
    const prompt = `Write ${name}. ${doing(`echo ${name} > README.md`)}`;
    await project.ok('fork', 'api', name, '--worktree', '--prompt', prompt, '--wait');
  }
  await project.forks(['merge', '--all', '--resolve']);
  assert.match(promptOf(project, 'b.2'), /"name":"a".*"answer":"done".*"task":"Write a\./);
});

test('each of three waits exits 4 when a fork fails', async (t) => {
  const project = await standInProject(t);
  const go = join(project.env.HOME, 'go');
  await project.ok('fork', 'api', 'a', '--prompt', act('respond', { untilFile: go }, { exit: 1 }));
  const context = { cwd: project.repo, env: project.env, stdin: null };
  let blocked = 0;
  const codes = [1, 2, 3].map(async () => {
    let isCounted = false;
    const progress = () => {
      if (!isCounted) blocked++;
      isCounted = true;
    };
    const reply = await wait.execute({ all: true }, { ...context, progress });
    await reply.afterDelivery(true);
    return reply.exitCode;
  });
  await until(() => blocked === 3);
  writeFileSync(go, '');
  assert.deepEqual(await Promise.all(codes), [4, 4, 4]);
});
