import assert from 'node:assert/strict';
import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { test } from 'node:test';
import { Run } from '../../registry/run.ts';
import { writeDeadline } from '../../registry/running.ts';
import { scripted } from '../../simulator/model/script.ts';
import { isAlive } from '../support/jobs.ts';
import { bash, standInProject, trainedProject, write } from '../support/project.ts';
import { until } from '../support/until.ts';
import {
  branchOf,
  filesOn,
  forkDoing,
  forksDoing,
  inWorktree,
  untilPidIn,
} from '../support/worktrees.ts';

test('the real agent in a worktree', async (t) => {
  const project = await trainedProject(t);
  project.commit({ 'move.txt': 'move\n', 'delete.txt': 'delete\n', 'keep.txt': 'keep\n' });
  const inMain = (file) => join(project.repo, file);
  const fork = async (name, calls, ...flags) => {
    const prompt = `Tidy up.\n${scripted(...calls.map((call) => ({ tools: [call] })))}`;
    await project.ok('fork', 'api', name, '--worktree', '--prompt', prompt, '--wait', ...flags);
    const job = await project.show(name);
    assert.equal(job.cache.verdict, 'hit');
    return job;
  };

  await t.test('may write, move, delete and commit there', async () => {
    const job = await fork('inside', [
      bash('mkdir lib && git mv move.txt lib/moved.txt'),
      bash('rm delete.txt'),
      bash('git add --all && git commit -m "Its own commit"'),
      write(inWorktree(project, 'inside', 'new.txt'), 'new\n'),
    ]);
    assert.deepEqual(job.denials, []);
    assert.deepEqual(job.files_changed, ['delete.txt', 'lib/moved.txt', 'move.txt', 'new.txt']);
    const subjects = project.git('log', '--format=%s%n%b', `main..${job.branch}`);
    assert.equal(subjects, 'Tidy up\nWork of inside.1.\n\nIts own commit');
  });

  await t.test('is denied the main checkout', async () => {
    const calls = [
      write(inMain('new.txt'), 'new\n'),
      bash(`echo changed > ${inMain('keep.txt')}`),
      bash(`rm ${inMain('keep.txt')}`),
      bash(`rm ${relative(inWorktree(project, 'outside'), inMain('keep.txt'))}`),
      bash(`mv move.txt ${inMain('keep.txt')}`),
      bash(`mkdir ${inMain('folder')}`),
      bash(`git -C ${project.repo} rm keep.txt`),
      bash(`cd ${project.repo} && git rm keep.txt`),
    ];
    const job = await fork('outside', calls);
    assert.equal(project.git('status', '--porcelain'), '');
    assert.equal(job.denials.length, calls.length);
    assert.deepEqual(job.warnings, ['It changed no file.']);
  });

  await t.test(
    "leaves none of its sandbox's placeholders when it dies in a command",
    { skip: process.platform !== 'linux' },
    async () => {
      const prompt = scripted({ shell: 'touch .own work.txt; sleep 600' });
      await project.ok('fork', 'api', 'dies', '--worktree', '--sandbox', '--prompt', prompt);
      await until(() => existsSync(inWorktree(project, 'dies', 'work.txt')));
      process.kill(await untilPidIn(project.jobFile('dies.1', 'agent.pid')), 'SIGKILL');
      await project.exits(4, ['wait', 'dies']);
      assert.deepEqual((await project.show('dies')).files_changed, ['.own', 'work.txt']);
    },
  );

  await t.test('is reported when a shell that it was allowed writes there', async (t) => {
    t.after(() => project.git('restore', 'keep.txt'));
    const calls = [bash(`echo changed > ${inMain('keep.txt')}`)];
    const job = await fork('shell', calls, '--allowed-tools', 'Bash');
    assert.match(job.warnings[0], /main checkout changed .*: keep\.txt\./);
  });
});

test('setup and check', async (t) => {
  const project = await standInProject(t);
  const { results } = await forksDoing(project, {
    'bad-setup': ['touch work.txt', '--setup', 'echo no network; exit 5'],
    'bad-check': ['touch work.txt', '--check', 'touch litter; seq 5000; exit 1'],
    dependent: ['touch more.txt', '--after', 'bad-check'],
  });
  const resultOf = (name) => results.find((result) => result.name === name);

  await t.test('a failed setup is quoted, and no agent starts', () => {
    assert.equal(resultOf('bad-setup').reason, 'setup_failed');
    assert.match(resultOf('bad-setup').reason_detail, /code 5\. no network/);
    assert.equal(project.record('bad-setup.1', 'agent'), null);
  });

  await t.test("a failed check gives its output's end, and the work is committed", async () => {
    const { reason, check, branch } = await project.show('bad-check');
    assert.deepEqual([reason, check.exit_code], ['check_failed', 1]);
    assert.match(check.output, /4999\n5000$/);
    assert.deepEqual(filesOn(project, branch), ['README.md', 'work.txt']);
  });

  await t.test(
    'what a passing check does to the files of the fork is committed, and no more',
    async () => {
      const check = ['--check', 'echo formatted | tee README.md > work.txt'];
      await forkDoing(project, 'formatted', 'touch work.txt', ...check, '--wait');
      const { branch, files_changed, warnings } = await project.show('formatted');
      assert.deepEqual(
        [files_changed, project.git('show', `${branch}:work.txt`)],
        [['work.txt'], 'formatted'],
      );
      assert.match(warnings.join(), /changed them: README\.md\./);
    },
  );

  await t.test('--keep-generated commits what the setup wrote', async () => {
    await forkDoing(
      project,
      'kept',
      'touch work.txt',
      '--setup',
      'touch made',
      '--keep-generated',
      '--wait',
    );
    const { files_changed, warnings } = await project.show('kept');
    assert.deepEqual([files_changed, warnings], [['made', 'work.txt'], []]);
  });

  await t.test('what a failed setup wrote does not keep the worktree', async () => {
    await project.forks([
      'fork',
      'api',
      'half',
      '--worktree',
      '--prompt',
      'Go.',
      '--setup',
      'touch made; false',
      '--wait',
    ]);
    assert.deepEqual((await project.ok('clean', 'half')).kept, []);
  });

  await t.test('a dependent of a failed fork gets no worktree', () => {
    assert.equal(resultOf('dependent').reason, 'dependency_failed');
    assert.ok(!existsSync(inWorktree(project, 'dependent')));
    assert.equal(project.git('branch', '--list', branchOf(project, 'dependent')), '');
  });

  for (const step of ['setup', 'check']) {
    await t.test(`the deadline ends a ${step}, with all that it started`, async () => {
      const pidFile = join(project.root, `${step}.pid`);
      const hang = `setsid sleep 600 & echo $! > ${pidFile}; sleep 600`;
      await forkDoing(project, step, 'touch work.txt', `--${step}`, hang);
      const pid = await untilPidIn(pidFile);
      // A short --max-minutes could, on a slow machine, end an earlier step.
      writeDeadline(new Run(project.runDir), `${step}.1`, 0);
      assert.equal((await project.exits(4, ['wait', step])).results[0].status, 'timeout');
      assert.ok(!isAlive(pid));
    });
  }
});

test('init --worktree-dir', async (t) => {
  const project = await standInProject(t, '--worktree-dir', '../trees');
  mkdirSync(join(project.repo, 'src'));
  const launch = [
    'fork',
    'api',
    'one',
    '--worktree',
    '--prompt',
    'Go.',
    '--copy',
    'README.md',
    '--wait',
  ];
  const { warnings } = await project.exits(0, launch, { cwd: join(project.repo, 'src') });
  assert.match(warnings.join(), /--copy takes files that git ignores.* none for README\.md/);
  const { worktree } = await project.show('one');
  assert.equal(dirname(dirname(worktree)), join(project.root, 'trees'));
  for (const folder of ['src/trees', '../home/.gitconfig']) {
    await project.refuses('bad_usage', ['init', '--worktree-dir', folder]);
  }
});
