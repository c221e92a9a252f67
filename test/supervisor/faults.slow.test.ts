// Faults that every job would meet, and what the jobs of a run share.
import assert from 'node:assert/strict';
import { copyFileSync, existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { endings, OVERLOADED, untilResponding, untilResult } from '../support/jobs.ts';
import {
  act,
  createProject,
  STAND_IN,
  standInProject,
  trainedProject,
} from '../support/project.ts';
import { until } from '../support/until.ts';

const NO_CREDIT = {
  status: 400,
  type: 'invalid_request_error',
  message: 'Your credit balance is too low to access the Anthropic API.',
};
const skip = process.platform === 'win32' && 'it needs a POSIX shell';

function forkMany(project, name, prompts, ...flags) {
  const tasks = prompts.map((prompt, index) => ({ name: `${name}${index + 1}`, prompt }));
  const input = tasks.map((task) => JSON.stringify(task)).join('\n');
  return project.exits(0, ['fork', 'api', '--tasks', '-', ...flags], { input });
}

function holdsOf(project) {
  const path = join(project.runDir, 'holds.json');
  return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')).holds : [];
}

function changeHolds(project, change) {
  const holds = holdsOf(project).map((hold) => ({ ...hold, ...change }));
  const path = join(project.runDir, 'holds.json');
  writeFileSync(`${path}.tmp`, JSON.stringify({ version: 1, holds }));
  renameSync(`${path}.tmp`, path);
}

/** A fork has just hit, so the base's own gate lets forks start together. */
async function provenProject(t) {
  const project = await trainedProject(t);
  project.env.CLAUDE_CODE_MAX_RETRIES = '0';
  await project.ok('init', '--max-parallel', '2');
  await project.ok('fork', 'api', 'proof', '--prompt', 'Go.', '--wait');
  return project;
}

const hasStarted = (project, job) => project.record(job, 'start') !== null;

describe('shared faults', { concurrency: 3 }, () => {
  test('no credit needs a person at once, and after resume one job goes first', async (t) => {
    const project = await provenProject(t);
    const { world } = project;
    world.script = () => ({ error: NO_CREDIT });
    await forkMany(project, 't', Array(5).fill('Go.'));
    const held = await project.exits(4, ['wait', '--all']);
    assert.deepEqual([held.attention[0].kind, held.next], ['credit', 'forks resume']);
    assert.ok(held.queued >= 3);
    assert.equal(endings(held.results)[0], 't1.1 failed api_error');

    await project.ok('resume');
    const again = await project.exits(4, ['wait', '--all']);
    assert.deepEqual([again.results.length, again.queued], [1, held.queued - 1]);

    // The first need not end before the others follow: its response is enough.
    world.script = ({ prompt }) => prompt.includes('Go.') && { gate: 'end', text: 'done' };
    await project.ok('resume');
    await until(() => hasStarted(project, `t${7 - again.queued}.1`));
    world.openGate('end');
    const { results } = (await project.forks(['wait', '--all'])).reply;
    assert.deepEqual(
      results.map(({ status }) => status),
      Array(again.queued).fill('ok'),
    );
    assert.deepEqual(holdsOf(project), []);
  });

  test('an overloaded API backs off while wait blocks, and in the end needs a person', async (t) => {
    const project = await provenProject(t);
    project.world.script = ({ prompt }) => prompt.includes('Fail.') && { error: OVERLOADED };
    await forkMany(project, 't', ['Fail.', 'Fail.', 'Fail.', 'Go.', 'Go.']);
    await untilResult(project, 't1.1');
    const waiter = project.exits(4, ['wait', '--all']);
    const [{ retry_at: retryAt }] = holdsOf(project);
    const third = await untilResult(project, 't3.1');
    assert.ok(third.started_at >= retryAt, 'it waited for the back-off');
    await until(() => holdsOf(project)[0].job === 't3.1');
    assert.ok(!hasStarted(project, 't4.1'), 'one job went first');
    assert.deepEqual(endings((await waiter).results), [
      ...['t1.1', 't2.1', 't3.1'].map((job) => `${job} failed api_error`),
      ...['t4.1 ok', 't5.1 ok'],
    ]);

    await project.exits(4, ['fork', 'api', 'once', '--prompt', 'Fail.', '--wait']);
    const now = Date.now();
    const [first_at, retry_at] = [now - 600_000, now].map((ms) => new Date(ms).toISOString());
    changeHolds(project, { first_at, retry_at });
    await forkMany(project, 'u', ['Fail.', 'Go.']);
    const { queued, attention, next } = await project.exits(4, ['wait', '--all']);
    assert.deepEqual([queued, attention[0].kind, next], [1, 'overload', 'forks resume']);
  });

  test("the queue waits while the agent's program is away", { skip }, async (t) => {
    const project = await createProject(t);
    const [program, go] = ['agent.cjs', 'go'].map((file) => join(project.home, file));
    copyFileSync(STAND_IN, program);
    await project.ok('init', '--binary', program, '--max-parallel', '1');
    await project.ok('train', 'api', '--prompt', 'Read.', '--wait');
    await project.ok('fork', 'api', 'a', '--prompt', act('respond', { untilFile: go }, 'result'));
    await forkMany(project, 't', Array(6).fill('Go.'));
    await untilResponding(project, 'a.1');

    renameSync(program, `${program}.away`);
    writeFileSync(go, '');
    const waiter = project.ok('wait', '--all');
    await until(() => holdsOf(project).length > 0);
    const [{ kind, resets_at }] = (await project.ok('list')).attention;
    assert.deepEqual([kind, typeof resets_at], ['missing_program', 'string']);
    renameSync(`${program}.away`, program);
    assert.equal((await waiter).results.length, 7);
  });

  test('a usage window past its limit holds the queue until it resets', async (t) => {
    const project = await standInProject(t, '--max-parallel', '1', '--max-window-percent', '60');
    const reporting = (utilization, resetsAt) => {
      const unifiedWindows = { five_hour: { utilization, resetsAt } };
      const rate_limit_info = { status: 'allowed', unifiedWindows };
      return act('respond', { print: { type: 'rate_limit_event', rate_limit_info } }, 'result');
    };
    const inSeconds = (seconds) => Math.ceil(Date.now() / 1000) + seconds;

    const resetS = inSeconds(6);
    await forkMany(project, 'a', [reporting(0.61, resetS), 'Go.']);
    await project.ok('wait', '--all');
    assert.ok(Date.parse(project.record('a2.1', 'start').started_at) >= resetS * 1000);

    const later = inSeconds(3600);
    await forkMany(project, 'b', [reporting(0.6, later), reporting(0.7, later), 'Go.']);
    await untilResult(project, 'b2.1');
    await until(() => holdsOf(project).length > 0);
    const { queued, attention } = await project.exits(3, ['wait', '--all', '--timeout-s', '0']);
    assert.deepEqual([queued, attention[0].kind], [1, 'usage_window']);
    assert.match(attention[0].message, /five_hour window is 70% full/);
    await project.ok('init', '--max-window-percent', '80');
    await project.ok('wait', 'b3');
  });

  test("a check runs to its end when the run's budget is spent", { skip }, async (t) => {
    const project = await standInProject(t);
    const check = 'touch "$HOME/checking"; until [ -e "$HOME/go" ]; do sleep 0.05; done';
    await project.ok('fork', 'api', 'done', '--prompt', 'Go.', '--worktree', '--check', check);
    await until(() => existsSync(join(project.home, 'checking')));
    await project.ok('fork', 'api', 'busy', '--prompt', act('respond', 'hang'));
    await untilResponding(project, 'busy.1');

    await project.ok('init', '--budget-usd', '0.001');
    assert.deepEqual(endings([await untilResult(project, 'busy.1')]), ['busy.1 killed budget']);
    writeFileSync(join(project.home, 'go'), '');
    assert.deepEqual(endings([await untilResult(project, 'done.1')]), ['done.1 ok']);
  });

  test('checks take turns across supervisors, and slots are reused', { skip }, async (t) => {
    const project = await standInProject(t, '--max-parallel-checks', '1');
    const check = `mkdir "$HOME/alone" || exit 1
      until [ -e "$HOME/go" ]; do echo .; sleep 0.05; done; rmdir "$HOME/alone"`;
    const fork = async (name) => {
      const args = [
        'fork',
        'api',
        name,
        '--prompt',
        'Go.',
        '--read-only',
        '--check',
        check,
        '--stall-after-s',
        '4',
      ];
      await project.exits(0, args, { env: { SHELL_OF: name } });
    };
    const untilWaiting = (job) =>
      until(() => /Waiting for its turn/.test(project.record(job, 'heartbeat')?.activity));
    await fork('a');
    await until(() => existsSync(join(project.home, 'alone')));
    for (const name of ['b', 'c']) await fork(name).then(() => untilWaiting(`${name}.1`));
    const waitingSince = Date.now();
    assert.match((await project.show('b')).activity, /Waiting for its turn/);
    assert.deepEqual(endings((await project.ok('kill', 'b')).jobs), ['b.1 killed requested']);
    await fork('d');
    await untilWaiting('d.1');
    const slots = [...'abcd'].map((name) => project.record(`${name}.1`, 'start').slot);
    assert.deepEqual(slots, [1, 2, 3, 2]);

    await until(
      () => Date.parse(project.record('c.1', 'heartbeat').heartbeat_at) > waitingSince + 4000,
    );
    writeFileSync(join(project.home, 'go'), '');
    await project.ok('wait', 'a', 'c', 'd');
  });
});
