import assert from 'node:assert/strict';
import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../../simulator/model/script.ts';
import {
  endings,
  gated,
  isAlive,
  untilNoSupervisor,
  untilResponding,
  untilResult,
} from '../support/jobs.ts';
import { act, bash, standInProject, trainedProject } from '../support/project.ts';
import { until } from '../support/until.ts';

test('watchdogs on the real agent', { concurrency: true }, async (t) => {
  const project = await trainedProject(t);
  const canBeContinued = async (name) => {
    const { results } = await project.ok(
      'continue',
      name,
      '--prompt',
      scripted({ text: 'back' }),
      '--wait',
    );
    assert.equal(results[0].answer, 'back');
  };

  await Promise.all([
    t.test(
      'output that stops for good is a stall, warned of first and booked as estimated',
      async () => {
        const prompt = scripted({ tools: [bash('ls')] }, { gate: 'never' });
        await project.ok('fork', 'api', 'silent', '--prompt', prompt, '--stall-after-s', '8');
        await until(async () =>
          (await project.ok('list')).attention.some(
            ({ kind, job }) => kind === 'stall' && job === 'silent.1',
          ),
        );
        await project.exits(4, ['wait', 'silent']);
        const job = await project.show('silent');
        assert.deepEqual(
          [job.status, job.reason, job.turns, job.cost_estimated],
          ['killed', 'stalled', 2, true],
        );
        const charges = project.world.charges.filter((charge) =>
          charge.prompt.includes('silent.md'),
        );
        const billed = charges.reduce((sum, { costUsd }) => sum + costUsd, 0);
        assert.ok(Math.abs(job.cost_usd / billed - 1) < 0.02, `${job.cost_usd} for ${billed}`);
        await canBeContinued('silent');
      },
    ),

    t.test('a job past its deadline times out', async () => {
      const args = [
        'fork',
        'api',
        'slow',
        '--prompt',
        gated('never'),
        '--max-minutes',
        '0.05',
        '--wait',
      ];
      const { results } = await project.exits(4, args);
      assert.deepEqual(endings(results), ['slow.1 timeout']);
      await canBeContinued('slow');
    }),

    t.test('an agent killed from outside has failed, with the signal', async () => {
      await project.ok('fork', 'api', 'shot', '--prompt', gated('never'));
      process.kill((await untilResponding(project, 'shot.1')).agent_pid, 'SIGKILL');
      await project.exits(4, ['wait', 'shot']);
      const job = await project.show('shot');
      assert.deepEqual([job.status, job.reason, job.signal], ['failed', 'no_result', 'SIGKILL']);
      await canBeContinued('shot');
    }),
  ]);
});

test('what only a stand-in can do', { concurrency: true }, async (t) => {
  const project = await standInProject(t, '--max-parallel', '20');
  const fork = (name, actions, ...flags) =>
    project.ok('fork', 'api', name, '--prompt', act(...actions), ...flags);
  const ended = async (name) => {
    await project.forks(['wait', name]);
    return project.show(name);
  };
  const untilAge = (job, seconds) =>
    until(
      () =>
        project.record(job, 'heartbeat')?.clocks.age_s > seconds || project.record(job, 'result'),
    );
  const flagFile = (name) => join(project.home, name);

  await Promise.all([
    t.test('an agent that lingers after its result is ended, and is ok with its cost', async () => {
      await fork('linger', ['respond', 'result', 'hang']);
      const { agent_pid: pid } = await untilResponding(project, 'linger.1');
      const job = await ended('linger');
      assert.deepEqual([job.status, job.cost_usd, job.cost_estimated], ['ok', 0.01, false]);
      assert.ok(!isAlive(pid));
    }),

    t.test('a growing transcript and a busy tool are signs of life', async () => {
      const stop = flagFile('stop');
      const busy = `while [ ! -e ${stop} ]; do sleep 0.2; done`;
      await fork(
        'writer',
        ['respond', { growTranscriptUntilFile: stop }, 'result'],
        '--stall-after-s',
        '4',
      );
      await fork('worker', ['respond', { shell: busy }, 'result'], '--stall-after-s', '4');
      await fork('idler', ['respond', { shell: 'sleep 600' }, 'result'], '--stall-after-s', '4');
      await Promise.all([untilAge('writer.1', 7), untilAge('worker.1', 7)]);
      writeFileSync(stop, '');
      const jobs = await Promise.all(['writer', 'worker', 'idler'].map(ended));
      assert.deepEqual(endings(jobs), ['writer.1 ok', 'worker.1 ok', 'idler.1 killed stalled']);
    }),

    t.test('a supervisor that was suspended past every limit kills nothing', async () => {
      const go = flagFile('wake');
      const prompt = act('respond', { untilFile: go }, 'result');
      const limits = ['--stall-after-s', '6', '--max-minutes', '0.1'];
      // Another environment gives it a supervisor of its own to stop.
      const env = { SHELL_OF: 'nap' };
      await project.exits(0, ['fork', 'api', 'nap', '--prompt', prompt, ...limits], { env });
      const { supervisor_pid: pid, heartbeat_at: before } = await untilResponding(project, 'nap.1');
      const holdsLock = () =>
        readdirSync(join(project.runDir, 'index-2/lock')).some((owner) =>
          owner.startsWith(`${pid}_`),
        );
      await until(
        () => process.kill(pid, 'SIGSTOP') && (!holdsLock() || !process.kill(pid, 'SIGCONT')),
      );
      await until(() => Date.now() - Date.parse(before) > 9000);
      const wokenAt = new Date().toISOString();
      process.kill(pid, 'SIGCONT');
      await until(
        () =>
          project.record('nap.1', 'heartbeat').heartbeat_at > wokenAt ||
          project.record('nap.1', 'result'),
      );
      writeFileSync(go, '');
      assert.equal((await ended('nap')).status, 'ok');
    }),

    t.test('a quiet job still has heartbeats', async () => {
      await fork('quiet', ['respond', 'hang']);
      await untilResponding(project, 'quiet.1');
      const touchedMs = await until(() => {
        const { mtimeMs } = statSync(project.jobFile('quiet.1', 'heartbeat.json'));
        const writtenMs = Date.parse(project.record('quiet.1', 'heartbeat').heartbeat_at);
        return mtimeMs > writtenMs + 1000 && Math.floor(mtimeMs);
      });
      assert.ok(Date.parse((await project.show('quiet')).heartbeat_at) >= touchedMs);
      await project.ok('kill', 'quiet');
    }),

    t.test('renew moves the deadline', async () => {
      const go = flagFile('renewed');
      await fork(
        'long',
        ['respond', { untilFile: go }, 'result'],
        '--max-minutes',
        '0.1',
        '--stall-after-s',
        '30',
      );
      assert.equal((await project.ok('renew', 'long', '--max-minutes', '5')).remaining_s, 300);
      await untilAge('long.1', 7);
      writeFileSync(go, '');
      assert.equal((await ended('long')).status, 'ok');
      await project.refuses('not_running', ['renew', 'long']);
    }),

    t.test('an agent that dies at start is quoted', async () => {
      await fork('crash', [{ stderr: 'Segmentation fault in module x' }, { exit: 3 }]);
      const job = await ended('crash');
      assert.deepEqual([job.status, job.reason, job.exit_code], ['failed', 'agent_error', 3]);
      assert.match(job.reason_detail, /Segmentation fault in module x/);
      assert.match((await project.ok('logs', 'crash')).stderr, /Segmentation/);
    }),

    t.test('success with zero turns, or silence with exit 0, is a failure', async () => {
      await fork('zero', ['result']);
      await fork('mute', ['respond']);
      const jobs = await Promise.all(['zero', 'mute'].map(ended));
      assert.deepEqual(endings(jobs), ['zero.1 failed no_result', 'mute.1 failed no_result']);
    }),

    t.test('garbage in the stream changes neither the outcome nor the answer', async () => {
      const garbage = Buffer.from(
        '\xff\xfe\0{"type":"result"\n[1]\nnull\n{"type":"assistant","message":7}\n',
        'latin1',
      );
      const answer = 'naïve 日本語 😀 \u2028 \u001b[31m "quoted" \\';
      await fork('noise', [
        { raw: garbage.toString('base64') },
        'respond',
        { result: { result: answer } },
      ]);
      const job = await ended('noise');
      assert.deepEqual([job.status, job.answer], ['ok', answer]);
    }),
  ]);
});

test('with no orchestrator, running jobs are killed and queued ones held until resume', async (t) => {
  const project = await standInProject(t, '--max-parallel', '2');
  const go = join(project.home, 'go');
  const prompt = act('respond', { untilFile: go }, 'result');
  await project.ok(
    'fork',
    'api',
    'free',
    '--prompt',
    prompt,
    '--orphan-after-s',
    '3',
    '--unattended',
  );
  const waiter = project.start(['wait', 'free']);
  await project.ok('fork', 'api', 'running', '--prompt', prompt, '--orphan-after-s', '3');
  await project.ok('fork', 'api', 'queued', '--prompt', prompt, '--orphan-after-s', '3');

  // A blocked wait counts as an orchestrator all the time.
  await until(() => project.record('running.1', 'heartbeat')?.clocks.age_s > 4);
  assert.equal(project.record('running.1', 'result'), null);
  waiter.child.kill('SIGKILL');
  assert.equal((await untilResult(project, 'running.1')).reason, 'orphaned');
  writeFileSync(go, '');
  assert.equal((await untilResult(project, 'free.1')).status, 'ok');
  await untilNoSupervisor(project);

  const held = await project.exits(4, ['wait']);
  assert.deepEqual(
    [held.queued, held.attention[0].kind, held.next],
    [1, 'orphaned', 'forks resume'],
  );
  assert.deepEqual((await project.ok('resume')).released, ['orphaned']);
  await project.ok('wait', 'queued');
});
