// One supervisor for each environment, and what becomes of it in a night.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { withLock } from '../../registry/lock.ts';
import { Run } from '../../registry/run.ts';
import { listSigns } from '../../registry/signs.ts';
import { copyPackage } from '../../scripts/package-copy.js';
import { enqueue } from '../../supervisor/plan/submit.ts';
import {
  endings,
  isAlive,
  keepersOf,
  killAlone,
  killAndAwait,
  standInStarts,
  supervisorsOf,
  untilResponding,
  untilResult,
} from '../support/jobs.ts';
import { act, FORKS, standInProject } from '../support/project.ts';
import { until } from '../support/until.ts';
import { doing } from '../support/worktrees.ts';

const skip = process.platform === 'win32' && 'it needs signals and a POSIX shell';
const gated = (project) => act('respond', { untilFile: join(project.home, 'go') }, 'result');
const openGate = (project) => writeFileSync(join(project.home, 'go'), '');
const inHome = (project, file) => readFileSync(join(project.home, file), 'utf8').trim();

describe('supervisors', { skip, concurrency: 3 }, () => {
  test('launchers share a supervisor only if their jobs could not tell', async (t) => {
    const project = await standInProject(t, '--max-parallel', '1');
    const report = doing('echo "$COLOUR $OLDPWD $(umask)" > "$HOME/$FORKS_CHILD"');
    const fork = (name, env, { prompt = report, umask = 0o022 } = {}) => {
      const usual = process.umask(umask);
      const done = project.exits(0, ['fork', 'api', name, '--prompt', prompt], { env });
      process.umask(usual);
      return done;
    };

    await fork(
      'a',
      { COLOUR: 'secret-red', OLDPWD: project.home, SHLVL: '1' },
      { prompt: gated(project) },
    );
    await fork('b', { COLOUR: 'secret-red', OLDPWD: project.repo, SHLVL: '2', _: 'other' });
    await fork('c', { COLOUR: 'secret-red' });
    await fork('d', { COLOUR: 'secret-blue' });
    await fork('e', { COLOUR: 'secret-red' }, { umask: 0o077 });
    const [a, b, c, d, e] = [...'abcde'].map((name) => project.ownerPid(`${name}.1`));
    assert.deepEqual([b, c, new Set([a, d, e]).size], [a, a, 3]);

    openGate(project);
    await project.ok('wait', '--all');
    assert.deepEqual(
      [...'bcde'].map((name) => inHome(project, `${name}.1`)),
      [
        `secret-red ${project.repo} 0022`,
        'secret-red  0022',
        'secret-blue  0022',
        'secret-red  0077',
      ],
    );
    for (const entry of readdirSync(project.runDir, { recursive: true, withFileTypes: true })) {
      const text = entry.isFile() ? readFileSync(join(entry.parentPath, entry.name), 'utf8') : '';
      assert.doesNotMatch(entry.name + text, /secret-/, entry.name);
    }

    const everyone = supervisorsOf(project).flatMap((pid) => [pid, ...keepersOf(pid)]);
    assert.ok(everyone.length >= 2, 'the last supervisor waits a little for more jobs');
    await until(() => !everyone.some(isAlive));
    assert.deepEqual(readdirSync(join(project.runDir, 'index-2/supervisors')), []);
  });

  test('a job that is handed over as its supervisor leaves is not lost', async (t) => {
    const project = await standInProject(t);
    await project.ok('fork', 'api', 'a', '--prompt', 'Go.', '--wait');
    const { job, created_at, ...spec } = project.record('a.1', 'spec');

    await withLock(new Run(project.runDir), (locked) => {
      const [{ owner }] = listSigns(locked).filter(({ isOpen }) => isOpen);
      // Longer than it lingers, so it has decided to leave and waits for this lock.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5600);
      enqueue(locked, [{ spec: { ...spec, name: 'b' }, brief: 'Go.' }], () => owner);
    });
    assert.equal((await untilResult(project, 'b.1')).status, 'ok');
  });

  test('with nobody calling, a keeper keeps the deadline and the queue', async (t) => {
    const project = await standInProject(t, '--max-parallel', '1');
    const env = { COLOUR: 'red' };
    const fork = (...args) => project.exits(0, ['fork', 'api', ...args], { env });
    await fork('busy', '--prompt', gated(project));
    await fork('a', '--prompt', act('respond', 'hang'), '--max-minutes', '0.02');
    await fork('b', '--prompt', doing('echo $COLOUR > "$HOME/colour"'), '--check', 'true');
    const { supervisor_pid: first } = await untilResponding(project, 'busy.1');
    const [keeper] = keepersOf(first);
    await killAlone(first);
    openGate(project);

    assert.equal((await untilResult(project, 'busy.1')).status, 'ok');
    assert.equal((await untilResult(project, 'a.1')).status, 'timeout');
    assert.equal((await untilResult(project, 'b.1')).status, 'ok');
    assert.equal(inHome(project, 'colour'), 'red');
    assert.equal(project.record('b.1', 'heartbeat').supervisor_pid, keeper);
  });

  test("after a restart, setups and retries keep their launcher's variables", async (t) => {
    const project = await standInProject(t, '--max-parallel', '8');
    const fork = (name, COLOUR, ...args) =>
      project.exits(0, ['fork', 'api', name, ...args], { env: { COLOUR } });
    const note = 'echo $COLOUR >> "$HOME/colours"';
    const setup = 'touch "$HOME/setting-up"; until [ -e "$HOME/go" ]; do sleep 0.05; done';
    await fork('sibling', 'blue', '--read-only', '--prompt', act('respond', 'hang'));
    for (const name of 'abc') {
      await fork(
        name,
        'red',
        '--prompt',
        gated(project),
        '--check',
        `${note}; false`,
        '--retries',
        '1',
      );
      await untilResponding(project, `${name}.1`);
    }
    await fork('d', 'red', '--prompt', doing(note), '--setup', setup, '--read-only');
    await until(() => existsSync(join(project.home, 'setting-up')));
    await killAlone(project.ownerPid('a.1'));
    openGate(project);

    const results = await Promise.all(
      ['a.2', 'b.2', 'c.2', 'd.1'].map((job) => untilResult(project, job)),
    );
    const colours = inHome(project, 'colours').split('\n');
    assert.deepEqual(colours, Array(7).fill('red'), JSON.stringify(results));
  });

  test("a job that ends unstarted has its launcher's variables for `--on-done`", async (t) => {
    const project = await standInProject(t);
    const fork = (name, COLOUR, ...args) =>
      project.exits(0, ['fork', 'api', name, ...args], { env: { COLOUR } });
    await fork('sibling', 'blue', '--read-only', '--prompt', act('respond', 'hang'));
    await fork('a', 'red', '--prompt', gated(project), '--check', 'false');
    const onDone = ['--on-done', 'echo $COLOUR >> "$HOME/colours"'];
    await fork('b', 'red', '--prompt', 'Go.', '--after', 'a', ...onDone);
    await fork('c', 'red', '--prompt', 'Go.', '--after', 'b', ...onDone);
    openGate(project);

    await until(() => existsSync(join(project.home, 'colours')));
    await until(() => inHome(project, 'colours').includes('\n'));
    assert.equal(inHome(project, 'colours'), 'red\nred');
  });

  test('a stopped supervisor is in attention, and gets no new jobs', async (t) => {
    const project = await standInProject(t);
    await project.ok(
      'fork',
      'api',
      'a',
      '--prompt',
      act('respond', 'hang'),
      '--max-minutes',
      '0.1',
    );
    const { supervisor_pid: pid } = await untilResponding(project, 'a.1');
    await until(
      () => JSON.parse(readFileSync(join(project.runDir, 'bases/api.json'))).warmth.hit_at,
    );
    await withLock(new Run(project.runDir), () => process.kill(pid, 'SIGSTOP'));
    try {
      const blocked = project.exits(3, ['wait', 'a', '--timeout-s', '100']);
      await project.ok('fork', 'api', 'b', '--prompt', 'Go.', '--wait');
      const started = performance.now();
      const [{ kind, job, message }] = (await blocked).attention;
      assert.deepEqual([kind, job], ['unresponsive', 'a.1']);
      assert.match(message, new RegExp(`kill -CONT ${pid}`));
      assert.ok(performance.now() - started < 60_000);
    } finally {
      process.kill(pid, 'SIGCONT');
    }
  });

  test('a `kill --all` that is itself killed starts nothing', async (t) => {
    const project = await standInProject(t, '--max-parallel', '1');
    await project.ok('fork', 'api', 'busy', '--prompt', act('ignoreTerm', 'respond', 'hang'));
    await untilResponding(project, 'busy.1');
    const input = Array.from({ length: 600 }, (_, index) => `Task ${index}\n`).join('');
    await project.exits(0, ['fork', 'api', 't', '--tasks', '-'], { input });

    const killer = project.start(['kill', '--all']);
    const queued = () => readdirSync(join(project.runDir, 'index-2/queued'));
    await until(() => queued().some((marker) => marker.includes(`~${killer.child.pid}_`)));
    killer.child.kill('SIGKILL');
    await killer.done;
    assert.ok(queued().length > 0, 'it was killed half way');

    await project.ok('list');
    const forks = project.ledger().filter(({ kind }) => kind === 'fork');
    assert.deepEqual(
      [forks.length, ...new Set(forks.map(({ status }) => status))],
      [601, 'killed'],
    );
    assert.deepEqual(
      standInStarts(project).filter((job) => !job.startsWith('api.')),
      ['busy.1'],
    );
    assert.ok(!existsSync(join(project.runDir, 'index-2/kills.json')));
  });

  test('a job that `--on-done` launched outlives the sweep of that command', async (t) => {
    const project = await standInProject(t);
    writeFileSync(join(project.home, 'next.md'), gated(project));
    // Only a command that has failed can be given up, which sweeps it as its time limit would.
    const onDone = `mkdir "$HOME/tried" && exit 1
    '${process.execPath}' '${FORKS}' fork api next --brief "$HOME/next.md" --wait &
    echo $! > "$HOME/waiter"; wait`;
    await project.ok('fork', 'api', 'a', '--prompt', 'Go.', '--on-done', onDone);
    const { agent_pid, supervisor_pid } = await untilResponding(project, 'next.1');

    await project.ok('kill', 'a');
    await until(() => !isAlive(Number(inHome(project, 'waiter'))));
    assert.deepEqual([agent_pid, supervisor_pid].map(isAlive), [true, true]);
    openGate(project);
    assert.equal((await untilResult(project, 'next.1')).status, 'ok');
  });

  test('queued jobs run after their installation has gone', async (t) => {
    const project = await standInProject(t, '--max-parallel', '1');
    const program = copyPackage();
    const fork = (...args) => project.exits(0, ['fork', 'api', ...args], { program });
    const schema = join(project.home, 'schema.json');
    writeFileSync(schema, '{"type":"object","required":["n"]}');
    await fork('a', '--prompt', gated(project));
    await fork('b', '--prompt', doing('touch new'), '--worktree', '--check', 'test -e new');
    const answer = act('respond', { result: { result: '{"n":1}' } });
    await fork('c', '--prompt', answer, '--answer-schema', schema);
    const { supervisor_pid: pid } = await untilResponding(project, 'a.1');

    rmSync(dirname(dirname(program)), { recursive: true });
    openGate(project);
    const results = [await untilResult(project, 'b.1'), await untilResult(project, 'c.1')];
    assert.deepEqual(endings(results), ['b.1 ok', 'c.1 ok'], JSON.stringify(results));
    assert.deepEqual([results[0].files_changed, results[1].output], [['new'], { n: 1 }]);
    await killAndAwait(pid);
  });
});
