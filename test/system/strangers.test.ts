import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { linux } from '../../system/processes/linux.ts';
import { portable } from '../../system/processes/portable.ts';
import { keepersOf } from '../support/jobs.ts';
import {
  IS_INSIDE_NAMESPACE,
  LAST_PID,
  NEEDS_NAMESPACE,
  passesInNamespace,
  UNSHARE,
} from '../support/pid-namespace.ts';
import { destroy, lives, look, NEEDS_PROC, processesOfJob } from '../support/processes.ts';
import { act, createProject, FORKS, STAND_IN } from '../support/project.ts';
import { until } from '../support/until.ts';

// The next pid can be chosen only in a namespace of our own, so this file runs itself in one.
if (IS_INSIDE_NAMESPACE) {
  for (const platform of [linux, portable]) test(platform.name, (t) => reusePids(t, platform));
} else {
  test('bystanders on reused pids and session ids live', { skip: NEEDS_NAMESPACE }, () =>
    passesInNamespace(import.meta.url, 2),
  );

  test('strangers are told from the job', { skip: NEEDS_PROC }, async (t) => {
    const project = await projectOn(t, linux);
    await t.test('after a reboot nothing is signalled', (t) => reboot(t, project));

    await t.test("another namespace's /proc is refused", { skip: NEEDS_NAMESPACE }, () => {
      const command = [process.execPath, FORKS, 'fork', 'api', '--prompt', 'Go.'];
      const options = { cwd: project.repo, env: project.env, encoding: 'utf8' };
      const { stdout } = spawnSync('unshare', [...UNSHARE, ...command], options);
      assert.equal(JSON.parse(stdout).error?.code, 'processes_unreadable');
    });
  });
}

async function reusePids(t, platform) {
  const project = await projectOn(t, platform);
  const { supervisor, wrapper, agent } = await startHanging(project);
  const formerAgent = platform.inspect(agent.pid);
  await destroy(supervisor, wrapper, agent);
  // ps gives whole seconds, and a pid that comes round within one is beyond it.
  await until(() => platform === linux || startedNow(platform) > formerAgent.started);

  const others = [await startOn(agent.pid), await startOn(supervisor.pid)];
  // It leads a session with the wrapper's id, and has a child in it.
  const leader = await startOn(wrapper.pid, 'sleep 120 & echo $!; exec sleep 120');
  const mate = look(Number(await once(leader.stdout, 'data')));
  assert.equal(mate.session, wrapper.pid);
  const bystanders = [mate, ...[leader, ...others].map(({ pid }) => look(pid))];
  t.after(() => destroy(...bystanders));

  await platform.signal([formerAgent], 'SIGKILL');
  const { jobs } = await project.ok('kill', 'a');
  assert.equal(jobs[0].status, 'lost');
  assertUntouched(bystanders);
}

async function reboot(t, project) {
  const { supervisor, wrapper, agent } = await startHanging(project);
  t.after(() => destroy(wrapper, agent));
  await destroy(supervisor);
  // These two now stand for strangers that match the record in pid, start time and even tag.
  const path = project.jobFile('a.1', 'agent.json');
  writeFileSync(path, readFileSync(path, 'utf8').replace(linux.scope(), 'earlier-1'));

  await project.ok('kill', 'a');
  const { status, reason } = await project.show('a');
  assert.deepEqual([status, reason], ['lost', 'rebooted']);
  assertUntouched([wrapper, agent]);
}

async function projectOn(t, platform) {
  const project = await createProject(t);
  project.env.FORKS_PROCESS_BACKEND = platform.name;
  await project.ok('train', 'api', '--binary', STAND_IN, '--prompt', 'Read.', '--wait');
  return project;
}

async function startHanging(project) {
  const begun = join(project.root, 'begun');
  await project.ok('fork', 'api', 'a', '--prompt', act({ shell: `touch '${begun}'` }, 'hang'));
  await until(() => existsSync(begun));
  const processes = await processesOfJob(project, 'a.1');
  // Without its keeper, a supervisor that is killed stays gone.
  await destroy(...keepersOf(processes.supervisor.pid).map(look));
  return processes;
}

function startedNow(platform) {
  const child = spawn('sleep', ['120']);
  const { started } = platform.inspect(child.pid);
  child.kill();
  return started;
}

function startOn(pid, script = 'exec sleep 120') {
  return until(() => {
    if (existsSync(`/proc/${pid}`)) return null;
    writeFileSync(LAST_PID, String(pid - 1));
    const child = spawn('sh', ['-c', script], { detached: true });
    if (child.pid === pid) return child;
    process.kill(-child.pid, 'SIGKILL');
    return null;
  });
}

function assertUntouched(processes) {
  const isUntouched = (process) => lives(process) && look(process.pid).state !== 'T';
  assert.deepEqual(processes.filter(isUntouched), processes);
}
