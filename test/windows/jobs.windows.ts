// The installed package with the real claude.exe, which is on PATH as npm's claude.cmd.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pidOf } from '../../registry/owners.ts';
import { Run } from '../../registry/run.ts';
import { listSigns } from '../../registry/signs.ts';
import { scripted } from '../../simulator/model/script.ts';
import {
  endings,
  gated,
  isAlive,
  killAlone,
  untilResponding,
  untilResult,
} from '../support/jobs.ts';
import { act, createProject, filler, STAND_IN, write } from '../support/project.ts';
import { until } from '../support/until.ts';
import { inWorktree, plannedWorktree } from '../support/worktrees.ts';
import { child, startBystander } from './support.ts';

test('forks on Windows', async (t) => {
  const project = await createProject(t, { 'README.md': '# Sample\n', '.gitignore': 'built/\n' });
  // A command line holds only 32,767 characters here.
  await project.exits(0, ['train', 'api', '--brief', '-', '--wait'], { input: filler(30_000) });

  async function fork(name, prompt, ...flags) {
    const args = ['fork', 'api', name, '--prompt', prompt, '--wait', ...flags];
    const { reply, stdout } = await project.forks(args);
    assert.ok(reply.results, stdout);
    return reply.results[0];
  }

  await t.test('doctor passes', () => project.ok('doctor'));

  await t.test('where finds both agents behind their shims', async () => {
    for (const driver of ['claude', 'codex']) {
      const { binary, version } = await project.ok('where', '--driver', driver);
      assert.match(binary, /\.cmd$/);
      assert.match(version, /^\d+\.\d+/);
    }
  });

  await t.test('a fork hits the cache, and is continued', async () => {
    const first = await fork('talk', scripted({ text: 'héllo' }));
    assert.deepEqual([first.status, first.cache.verdict], ['ok', 'hit']);
    await project.ok('continue', 'talk', '--prompt', scripted({ text: 'again' }), '--wait');
    assert.ok(project.world.charges.at(-1).readTokens > 30_000);
  });

  await t.test('the run is the same in any letter case', async () => {
    const cwd = project.repo.replace(/^[A-Z]:/, (drive) => drive.toLowerCase());
    const { jobs } = await project.exits(0, ['list', '--all', '--run', 'DEFAULT'], { cwd });
    assert.ok(jobs.some(({ job }) => job === 'api.1'));
  });

  await t.test(
    'the agent has a shell, under the rules for Bash even if it is PowerShell',
    async () => {
      const calls = [{ shell: 'npm run one' }, { shell: 'npm run two' }];
      await fork('shell', scripted(...calls), '--allowed-tools', 'Bash(npm run one)');
      const [allowed, denied] = project.world.charges.slice(-2).map((turn) => turn.toolResults[0]);
      assert.doesNotMatch(allowed, /No such tool|has been denied/);
      assert.match(denied, /has been denied/);
    },
  );

  await t.test('a check decides, and its detached child is ended', async (t) => {
    const starter = child(t, 'starter');
    const result = await fork('checked', 'Go.', '--check', `${starter.command} && exit 3`);
    assert.deepEqual(endings([result]), ['checked.1 failed check_failed']);
    assert.ok(!isAlive(await starter.pid()));
  });

  await t.test('a deadline ends the agent', async () => {
    const result = await fork('late', gated('never'), '--max-minutes', '0.1');
    assert.equal(result.status, 'timeout');
    assert.ok(!isAlive(Number(readFileSync(project.jobFile('late.1', 'agent.pid'), 'utf8'))));
  });

  await t.test('kill leaves no detached child, and spares a bystander', async (t) => {
    const starter = child(t, 'starter');
    await project.ok('train', 'stub', '--binary', STAND_IN, '--prompt', 'Read.', '--wait');
    const prompt = act({ shell: starter.command }, 'respond', 'hang');
    await project.ok('fork', 'stub', 'doomed', '--prompt', prompt);
    const { agent_pid: agent } = await untilResponding(project, 'doomed.1');
    const pids = [agent, await starter.pid(), await startBystander(t)];
    assert.deepEqual(pids.filter(isAlive), pids);

    const { survivors } = await project.ok('kill', 'doomed');
    assert.deepEqual([pids.filter(isAlive), survivors], [pids.slice(2), []]);
  });

  await t.test('an agent outlives its supervisors, and is adopted each time', async () => {
    const supervisorOf = (job) => project.record(job, 'heartbeat').supervisor_pid;
    const keeperOf = (pid) => {
      const sign = listSigns(new Run(project.runDir)).find(({ owner }) => pidOf(owner) === pid);
      return sign?.keeper && pidOf(sign.keeper);
    };
    await project.ok('fork', 'api', 'kept', '--prompt', gated('adopted'));
    const { supervisor_pid: first, agent_pid: agent } = await untilResponding(project, 'kept.1');

    const second = await until(() => keeperOf(first));
    await killAlone(first);
    await until(() => supervisorOf('kept.1') === second);

    await killAlone(await until(() => keeperOf(second)));
    await killAlone(second);
    assert.ok(isAlive(agent));
    await project.ok('list');
    await until(() => supervisorOf('kept.1') !== second);

    await project.ok('fork', 'api', 'joined', '--prompt', gated('adopted'));
    const { supervisor_pid: shared } = await untilResponding(project, 'joined.1');
    assert.equal(shared, supervisorOf('kept.1'), 'a later fork is handed to the live supervisor');
    project.world.openGate('adopted');
    for (const job of ['kept.1', 'joined.1']) {
      assert.equal((await untilResult(project, job)).status, 'ok');
    }
  });

  await t.test('a worktree gets its copies, and its work is merged', async () => {
    mkdirSync(join(project.repo, 'built'));
    writeFileSync(join(project.repo, 'built/lib.js'), '');
    const prompt = scripted({
      tools: [write(join(plannedWorktree(project, 'edit'), 'né.txt'), 'x')],
    });
    const check = ['--check', 'dir built\\lib.js'];
    const result = await fork('edit', prompt, '--worktree', '--copy', 'built', ...check);
    assert.equal(result.status, 'ok', JSON.stringify(result));
    assert.ok(!inWorktree(project, 'edit').startsWith(project.repo));

    await project.ok('merge', 'edit');
    assert.equal(readFileSync(join(project.repo, 'né.txt'), 'utf8'), 'x');
    await project.ok('clean', 'edit');
    assert.ok(!existsSync(inWorktree(project, 'edit')));
  });
});
