import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { endings, gated, isAlive, killAndAwait, untilResponding } from '../support/jobs.ts';
import {
  act,
  createProject,
  STAND_IN,
  standInProject,
  trainedProject,
} from '../support/project.ts';
import { until } from '../support/until.ts';

test('after its supervisor is killed', async (t) => {
  const project = await trainedProject(t);
  const abandon = async (name, ...flags) => {
    await project.ok('fork', 'api', name, '--prompt', gated(name), ...flags);
    const heartbeat = await untilResponding(project, `${name}.1`);
    await killAndAwait(heartbeat.supervisor_pid);
    return heartbeat;
  };

  await t.test('an agent finishes, and the next command books it from its output', async () => {
    const unbookedUsd = async () =>
      project.world.billedUsd() - (await project.ok('usage')).total_usd;
    const before = await unbookedUsd();
    const { agent_pid: pid } = await abandon('alone');
    project.world.openGate('alone');
    await until(() => !isAlive(pid) && existsSync(project.jobFile('alone.1', 'agent.exit')));
    const { jobs, lost_now } = await project.ok('list');
    const { status, answer } = jobs.find(({ job }) => job === 'alone.1');
    assert.deepEqual([status, answer, lost_now], ['ok', 'done', []]);
    assert.ok(Math.abs((await unbookedUsd()) - before) < 1e-6);
  });

  await t.test(
    'a live agent is adopted, watchdogs included, but takes no more messages',
    async () => {
      const before = await abandon('adopted', '--stall-after-s', '8');
      const adopted = await project.show('adopted');
      assert.equal(adopted.status, 'running');
      assert.notEqual(adopted.supervisor_pid, before.supervisor_pid);
      await project.refuses('not_delivered', ['send', 'adopted', '--prompt', 'Hello?']);
      assert.deepEqual(endings((await project.exits(4, ['wait', 'adopted'])).results), [
        'adopted.1 killed stalled',
      ]);
      assert.ok(!isAlive(before.agent_pid));
    },
  );

  await t.test(
    'a job whose agent has gone too is lost, named once, and can be continued',
    async () => {
      await killAndAwait((await abandon('gone')).agent_pid);
      await until(() => existsSync(project.jobFile('gone.1', 'agent.exit')));
      assert.deepEqual((await project.ok('list')).lost_now, ['gone.1']);
      assert.deepEqual((await project.ok('list')).lost_now, []);
      const job = await project.show('gone');
      assert.deepEqual([job.status, job.cost_estimated, job.cost_usd > 0], ['lost', true, true]);
      project.world.openGate('gone');
      await project.ok('continue', 'gone', '--prompt', 'Go on.', '--wait');
    },
  );

  await t.test('its queue starts only under the same billing path', async () => {
    await project.ok('init', '--max-parallel', '1');
    await project.ok('fork', 'api', 'first', '--prompt', gated('first'));
    await untilResponding(project, 'first.1');
    await project.ok('fork', 'api', 'second', '--prompt', 'Go.');
    await killAndAwait(project.ownerPid('second.1'));
    project.world.openGate('first');

    const env = { ANTHROPIC_API_KEY: '', CLAUDE_CODE_OAUTH_TOKEN: 'made-up' };
    const { attention, queued } = await project.exits(4, ['wait'], { env });
    assert.deepEqual([queued, attention[0].kind, attention[0].job], [1, 'billing', 'second.1']);
    assert.equal((await project.exits(0, ['resume'], { env })).resumed_jobs, 0);
    await project.ok('wait', 'second');
  });
});

describe('damage keeps the earlier data, and hides no other job', { concurrency: 2 }, () => {
  const fork = (project, name, ...flags) =>
    project.ok('fork', 'api', name, '--prompt', 'Go.', ...flags);
  const projectWith = async (t, ...finished) => {
    const project = await standInProject(t, '--max-parallel', '1');
    for (const name of finished) await fork(project, name, '--wait');
    return project;
  };
  const busyProject = async (t) => {
    const project = await projectWith(t);
    await project.ok('fork', 'api', 'busy', '--prompt', act('respond', 'hang'));
    await untilResponding(project, 'busy.1');
    return project;
  };

  test('a damaged result', async (t) => {
    const project = await projectWith(t, 'a', 'b');
    writeFileSync(project.jobFile('a.1', 'result.json'), '{"version":1,"job"');
    const { jobs, attention } = await project.ok('list');
    assert.deepEqual(endings(jobs), ['b.1 ok', 'api.1 ok']);
    assert.match(attention[0].message, /result\.json is damaged/);
    await project.refuses('record_damaged', ['show', 'a']);
    assert.equal((await project.ok('usage')).total_usd, 0.03);
  });

  test('a record from a later release is refused, and not rewritten', async (t) => {
    const project = await projectWith(t, 'b');
    const path = project.jobFile('b.1', 'result.json');
    writeFileSync(path, '{"version":99}');
    await project.refuses('record_too_new', ['show', 'b']);
    assert.equal(readFileSync(path, 'utf8'), '{"version":99}');
  });

  test('a torn ledger line', async (t) => {
    const project = await projectWith(t);
    appendFileSync(join(project.runDir, 'ledger.jsonl'), '{"version":1,"job":"to');
    assert.equal((await fork(project, 'c', '--wait')).spent_usd, 0.02);
    assert.equal((await project.ok('usage')).total_usd, 0.02);
  });

  test('the damaged spec of a queued job whose supervisor has died', async (t) => {
    const project = await busyProject(t);
    await fork(project, 'd');
    await killAndAwait(project.ownerPid('d.1'));
    writeFileSync(project.jobFile('d.1', 'spec.json'), '');
    assert.deepEqual(endings((await project.exits(4, ['wait', 'd'])).results), [
      'd.1 lost record_damaged',
    ]);
  });

  test('a damaged config stops launches, but not kill', async (t) => {
    const project = await busyProject(t);
    writeFileSync(
      join(project.runDir, 'config.json'),
      '{"version":1,"settings":{"max_parallel":"x"}}',
    );
    const { message } = await project.refuses('record_damaged', ['fork', 'api', '--prompt', 'Go.']);
    assert.match(message, /config\.json.*max_parallel/);
    assert.deepEqual(endings((await project.ok('kill', 'busy')).jobs), ['busy.1 killed requested']);
  });
});

test('a run folder deleted under a running job ends the job, and does not come back', async (t) => {
  const project = await standInProject(t);
  await project.ok('fork', 'api', 'a', '--prompt', act('respond', 'hang'));
  const { agent_pid: agent, supervisor_pid: supervisor } = await untilResponding(project, 'a.1');
  const lastCall = () => statSync(join(project.runDir, 'index-2/contact')).mtimeMs;
  const waiter = project.start(['wait']);
  // Its second sign of life comes from inside the waiting loop.
  for (let signs = 0; signs < 2; signs++) {
    const before = lastCall();
    await until(() => lastCall() !== before);
  }

  // Renamed first, since a folder that two processes write to may never be empty.
  renameSync(project.runDir, join(project.root, 'deleted'));
  rmSync(join(project.root, 'deleted'), { recursive: true, maxRetries: 5 });
  assert.equal((await waiter.done).reply.error.code, 'run_deleted');
  await until(() => !isAlive(agent) && !isAlive(supervisor));
  assert.ok(!existsSync(project.runDir));
});

test('a full or read-only disk is a clear error, and the job is booked once there is room', async (t) => {
  const disk = { path: null };
  t.after(() => disk.path && spawnSync('umount', ['-l', disk.path]));
  const project = await createProject(t);
  const mountPoint = `${project.root}-disk`;
  mkdirSync(mountPoint);
  t.after(() => rmSync(mountPoint, { recursive: true, force: true }));
  const mount = (...args) => spawnSync('mount', [...args, mountPoint]).status === 0;
  if (!mount('-t', 'tmpfs', '-o', 'size=1m', 'tmpfs'))
    return t.skip('needs the right to mount a tmpfs');
  disk.path = mountPoint;
  project.runDir = join(mountPoint, 'run');
  project.env.FORKS_RUN = project.runDir;

  const go = join(project.home, 'go');
  await project.ok('train', 'api', '--binary', STAND_IN, '--prompt', 'Read.', '--wait');
  // A fork that may edit the checkout deletes files when it ends, which would make room.
  const prompt = act('respond', { untilFile: go }, 'result');
  await project.ok('fork', 'api', 'a', '--read-only', '--prompt', prompt);
  await untilResponding(project, 'a.1');
  const ballast = join(mountPoint, 'ballast');
  const fill = () => assert.throws(() => appendFileSync(ballast, Buffer.alloc(2e6)), /ENOSPC/);
  fill();
  writeFileSync(go, '');

  await project.refuses('disk_full', ['fork', 'api', 'b', '--prompt', 'Go.']);
  await project.refuses('disk_full', ['init', '--max-parallel', '9']);
  await project.refuses('disk_full', ['wait']);
  assert.equal((await project.ok('list')).bases[0].status, 'ready');
  rmSync(ballast);
  const { results } = await project.ok('wait');
  assert.deepEqual([results[0].job, results[0].cost_usd], ['a.1', 0.01]);
  assert.deepEqual(
    project.ledger().map(({ job }) => job),
    ['api.1', 'a.1'],
  );

  await until(() => mount('-o', 'remount,ro'));
  await project.refuses('not_writable', ['fork', 'api', 'c', '--prompt', 'Go.']);
  assert.equal((await project.ok('usage')).total_usd, 0.02);
});
