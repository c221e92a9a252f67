import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { createForks, ForksError } from 'agent-forks';
import { act, standInProject } from '../support/project.ts';
import { heldFork, jobsOf } from './held-fork.ts';
import { assertMatchesSchema } from './schema.ts';

test('the library', async (t) => {
  const project = await standInProject(t);
  const forks = createForks({ cwd: project.repo, env: project.env });
  const hold = (name) => heldFork(project, forks.fork, name);

  await t.test('can be required', () => {
    assert.equal(
      typeof createRequire(import.meta.url)('agent-forks').createForks().wait,
      'function',
    );
  });

  await t.test('replies as the command line does, with the exit code', async () => {
    const printed = await project.ok('show', 'api');
    assert.deepEqual(await forks.show({ job: 'api' }), { ...printed, exit_code: 0 });
  });

  await t.test('rejects bad input with a ForksError', async () => {
    for (const [call, code] of [
      [() => forks.show('api'), 'bad_usage'],
      [() => forks.show(null), 'bad_usage'],
      [() => forks.fork({ base: 'api', prompt: 'x', maxMinutes: 1 }), 'bad_usage'],
      [() => forks.fork({ base: 'api', brief: '-' }), 'bad_brief'],
    ]) {
      await assert.rejects(call, (error) => error instanceof ForksError && error.code === code);
    }
  });

  await t.test('a failed job is a reply, and a long answer is whole', async () => {
    const answer = 'word '.repeat(10_000).trim();
    await forks.fork({ base: 'api', name: 'bad', prompt: act({ exit: 1 }) });
    await forks.fork({ base: 'api', prompt: act('respond', { result: { result: answer } }) });
    const { ok, exit_code, results } = await forks.wait();
    assert.deepEqual([ok, exit_code, results[0].status], [false, 4, 'failed']);
    assert.equal(results[1].answer, answer);
  });

  await t.test('of several waits, one gets the result', async () => {
    const finish = await hold('shared');
    const waits = Promise.all([forks.wait(), forks.wait(), forks.wait()]);
    await finish();
    assert.deepEqual((await waits).flatMap(jobsOf), ['shared.1']);
    assert.deepEqual(jobsOf(await project.ok('wait')), []);
  });

  await t.test('a wait takes nothing, at whatever moment it is aborted', async () => {
    const finish = await hold('kept');
    const blocked = new AbortController();
    const onProgress = () => blocked.abort('no time');
    await assert.rejects(forks.wait({}, { signal: blocked.signal, onProgress }), /no time/);
    await finish();

    // Each round aborts one step later, until the wait is past the point of no return.
    for (let steps = 0; ; steps++) {
      const late = new AbortController();
      const waiting = forks.wait({}, { signal: late.signal }).catch((reason) => reason);
      for (let step = 0; step < steps; step++) await null;
      late.abort('late');
      const outcome = await waiting;
      if (outcome !== 'late') return assert.deepEqual(jobsOf(outcome), ['kept.1']);
    }
  });

  await t.test('streams lines until it is aborted', async () => {
    const stop = new AbortController();
    const lines = [];
    const onLine = (line) => lines.push(line) && stop.abort();
    await forks.list({ watch: true }, { signal: stop.signal, onLine });
    assert.equal(lines[0].bases[0].base, 'api');
  });

  await t.test('replies match the published schemas', async () => {
    const prompt = act('respond', { shell: 'echo new > new.txt' }, 'result');
    const task = { base: 'api', name: 'checked', prompt, worktree: true, check: 'test -f new.txt' };
    assertMatchesSchema('ForkReply', await forks.fork({ ...task, dry_run: true }));
    await forks.fork({ base: 'api', name: 'broken', prompt: act({ exit: 1 }) });
    const { jobs } = await forks.fork(task);
    assertMatchesSchema('WaitReply', await forks.wait({ names: [jobs[0].job, 'broken'] }));
    assertMatchesSchema('ShowReply', await forks.show({ job: 'checked' }));
    assertMatchesSchema('ResultsReply', await forks.results({ names: ['checked', 'brok*'] }));
    assertMatchesSchema('RedoReply', await forks.redo({ names: ['broken'], wait: true }));
    assertMatchesSchema('LogsReply', await forks.logs({ job: 'checked' }));
    assertMatchesSchema('DiffReply', await forks.diff({ name: 'checked', patch: true }));
    assertMatchesSchema('MergeReply', await forks.merge({ all: true }));
    assertMatchesSchema('CleanReply', await forks.clean({ dry_run: true }));
    assertMatchesSchema('ListReply', await forks.list({ all: true }));
    assertMatchesSchema('UsageReply', await forks.usage());
    assertMatchesSchema('ContinueReply', await forks.continue({ name: 'checked', prompt: 'On.' }));
    assertMatchesSchema('KillReply', await forks.kill({ all: true }));
    await forks.wait();
    assertMatchesSchema('ErrorReply', await project.exits(2, ['show', 'nothing']));
    assert.throws(() => assertMatchesSchema('WaitReply', { ok: true, results: [] }));
  });
});
