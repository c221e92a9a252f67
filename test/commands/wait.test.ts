import assert from 'node:assert/strict';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { endings, standInStarts, untilResponding, untilResult } from '../support/jobs.ts';
import { act, createProject, standInProject } from '../support/project.ts';
import { until } from '../support/until.ts';

const FAIL = act('respond', { exit: 1 });

test('wait', async (t) => {
  const project = await standInProject(t);
  const fork = (name, prompt = 'Go.') => project.ok('fork', 'api', name, '--prompt', prompt);
  const finish = async (name, prompt) => {
    await fork(name, prompt);
    await untilResult(project, `${name}.1`);
  };
  const blocked = (name) => act('respond', { untilFile: join(project.home, name) }, 'result');
  const unblock = (name) => writeFileSync(join(project.home, name), '');

  await t.test('gives 3, then 4, then 0 for a mixed run, failures first', async () => {
    await finish('good');
    await finish('bad', FAIL);
    await fork('slow', blocked('slow'));
    await untilResponding(project, 'slow.1');
    await project.show('good');
    const first = await project.exits(3, ['wait', '--timeout-s', '0']);
    assert.deepEqual(endings(first.results), ['bad.1 failed agent_error', 'good.1 ok']);
    assert.deepEqual([first.running, first.queued, first.next], [1, 0, 'forks wait --all']);
    unblock('slow');
    assert.deepEqual(endings((await project.exits(4, ['wait'])).results), ['slow.1 ok']);
    assert.deepEqual((await project.ok('wait')).results, []);
  });

  await t.test('always returns a named job, by prefix too, and judges it alone', async () => {
    await project.ok('fork', 'api', 'named-fine', '--prompt', 'Go.', '--wait');
    await finish('named-broken', FAIL);
    assert.deepEqual(endings((await project.ok('wait', 'named-f')).results), ['named-fine.1 ok']);
    const { message } = await project.refuses('ambiguous_name', ['wait', 'named']);
    assert.match(message, /named-broken, named-fine/);
    await project.exits(4, ['wait', 'named-broken']);
    assert.deepEqual((await project.ok('wait')).results, [], 'the named wait has settled it');
  });

  await t.test('no longer counts a failure that a continue has mended', async () => {
    await finish('mended', FAIL);
    await project.ok('continue', 'mended', '--prompt', 'Go on.');
    assert.deepEqual(endings((await project.ok('wait')).results), [
      'mended.1 failed agent_error',
      'mended.2 ok',
    ]);
  });

  await t.test(
    '--any returns the first result, and several waiters get each result once',
    async () => {
      const names = ['w1', 'w2', 'w3'];
      for (const name of names) await fork(name, blocked(name));
      const replies = [];
      const waiters = names.map(() =>
        project.ok('wait', '--any').then((reply) => replies.push(reply)),
      );
      for (const [index, name] of names.entries()) {
        unblock(name);
        await until(() => replies.length > index);
      }
      await Promise.all(waiters);
      assert.deepEqual(
        replies.flatMap(({ results }) => endings(results)),
        ['w1.1 ok', 'w2.1 ok', 'w3.1 ok'],
      );
    },
  );

  await t.test('that cannot print, or dies before it has, loses nothing', async () => {
    const long = act('respond', { result: { result: 'x'.repeat(100_000) } });
    for (const name of ['k1', 'k2', 'k3', 'k4', 'k5', 'k6']) await finish(name, long);
    const deaf = project.start(['wait']);
    deaf.child.stdout.destroy();
    await deaf.done;

    // The reply is larger than a pipe holds, so this one blocks with its results claimed.
    const stuck = project.start(['wait', '--full']);
    stuck.child.stdout.pause();
    await until(() =>
      readdirSync(join(project.runDir, 'index-2/undelivered')).every((marker) =>
        marker.includes(`~${stuck.child.pid}_`),
      ),
    );
    stuck.child.kill('SIGKILL');
    stuck.child.stdout.resume();
    await stuck.done;

    const { results } = await project.ok('wait');
    assert.equal(results.length, 6);
    assert.ok(results.every(({ truncated }) => truncated));
  });

  await t.test('keeps replies under 24,000 bytes, and counts what it leaves out', async () => {
    const long = act('respond', { result: { result: '語\u0001'.repeat(9000) } });
    const names = Array.from({ length: 12 }, (_, index) => `long${index}`);
    await Promise.all(names.map((name) => finish(name, long)));
    for (const args of [
      ['list', '--all'],
      ['show', 'long0'],
      ['logs', 'long0'],
    ]) {
      assert.ok(Buffer.byteLength((await project.forks(args)).stdout) <= 24_000, args[0]);
    }
    const first = await project.forks(['wait']);
    assert.ok(
      first.code === 0 && Buffer.byteLength(first.stdout) <= 24_000 && first.reply.undelivered > 0,
    );
    assert.equal(first.reply.results.length + (await project.ok('wait')).results.length, 12);
    assert.match((await project.ok('show', 'long0')).omitted, /--full/);
    assert.equal((await project.ok('show', 'long0', '--full')).job.answer.length, 18_000);
  });

  await t.test('inside a fork only reads, and consumes nothing', async () => {
    await finish('seen');
    const child = { env: { FORKS_CHILD: 'x.1' } };
    assert.equal((await project.exits(0, ['wait'], child)).results.length, 1);
    assert.equal((await project.ok('wait')).results.length, 1);
    for (const args of [
      ['fork', 'api', '--prompt', 'x'],
      ['kill', '--all'],
      ['init'],
      ['resume'],
    ]) {
      await project.refuses('child_refused', args, child);
    }
  });
});

test('jobs past --max-parallel queue, first in, first out, across supervisors', async (t) => {
  const project = await standInProject(t, '--max-parallel', '1');
  const go = join(project.home, 'go');
  await project.ok('fork', 'api', 'z', '--prompt', act('respond', { untilFile: go }, 'result'));
  await untilResponding(project, 'z.1');
  for (const name of ['y', 'x', 'w']) await project.ok('fork', 'api', name, '--prompt', 'Go.');
  const { counts } = await project.ok('list');
  assert.deepEqual([counts.running, counts.queued], [1, 3]);
  await project.refuses('busy', ['continue', 'y', '--prompt', 'Go.']);
  assert.deepEqual(endings((await project.ok('kill', 'x')).jobs), ['x.1 killed requested']);

  writeFileSync(go, '');
  await project.exits(4, ['wait']);
  assert.deepEqual(standInStarts(project), ['api.1', 'z.1', 'y.1', 'w.1']);
  assert.deepEqual(
    endings((await project.ok('kill', 'z')).jobs),
    ['z.1 ok'],
    'it had finished first',
  );
});

test('kill --all on a long queue starts none of it', async (t) => {
  const project = await standInProject(t, '--max-parallel', '1');
  await project.ok('fork', 'api', 'first', '--prompt', act('respond', 'hang'));
  await untilResponding(project, 'first.1');
  const input = Array.from({ length: 250 }, (_, index) => `Task ${index}`).join('\n');
  await project.exits(0, ['fork', 'api', '--tasks', '-'], { input });
  await Promise.all([project.ok('kill', '--all'), project.ok('kill', '--all')]);
  assert.deepEqual(standInStarts(project), ['api.1', 'first.1']);
  assert.equal(project.ledger().filter(({ status }) => status === 'killed').length, 251);
});

test('a wait on a run that does not exist is done, and creates nothing', async (t) => {
  const project = await createProject(t);
  assert.deepEqual((await project.ok('wait')).results, []);
  await project.refuses('not_found', ['wait', 'nobody']);
  assert.deepEqual(readdirSync(project.repo).sort(), ['.git', 'README.md']);
});
