// The Windows back end and the program runner, against the real system calls.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { monotonicSeconds } from '../../system/clock.ts';
import { platform } from '../../system/processes/current.ts';
import { awakeSecondsSince, keepAwake } from '../../system/processes/power.ts';
import { askProgram, capture } from '../../system/programs/capture.ts';
import { InProcessStep, Step } from '../../system/programs/step.ts';
import { watchProgram } from '../../system/programs/watch.ts';
import { writeRecord } from '../../system/records.ts';
import { isAlive } from '../support/jobs.ts';
import { ROOT } from '../support/project.ts';
import { until } from '../support/until.ts';
import { child, scratchFolder, startBystander } from './support.ts';

const HERE = { cwd: ROOT, env: process.env };

test('a process is ended only if its creation time matches', async (t) => {
  const before = Date.now();
  const pid = await startBystander(t);
  const info = platform.inspect(pid);
  assert.deepEqual([info.name, info.ppid], ['node', process.pid]);
  assert.ok(info.started >= before - 1000 && info.started <= Date.now());

  await platform.signal([{ pid, started: info.started - 1 }], 'SIGKILL');
  assert.ok(isAlive(pid));
  await platform.signal([info], 'SIGKILL');
  await until(() => !isAlive(pid));
  assert.equal(platform.inspect(pid), null);
});

test('a git.exe in the current folder is not run', async (t) => {
  const cwd = scratchFolder(t);
  copyFileSync(process.execPath, join(cwd, 'git.exe'));
  const git = { file: 'git', args: ['--version'] };
  const options = { cwd, env: { ...process.env, PATH: `.;${process.env.PATH}` }, timeoutS: 60 };
  assert.equal(String(spawnSync(git.file, git.args, options).stdout).trim(), process.version);
  assert.match(askProgram(git, options), /^git version/);
  assert.match(String((await capture(git, options)).stdout), /^git version/);
});

test('the programs of an in-process step are seen, and swept', async (t) => {
  const step = new InProcessStep(join(scratchFolder(t), 'checkout'));
  const [starter, stayer] = [child(t, 'starter'), child(t, 'stayer')];
  const bystander = await startBystander(t);
  assert.ok((await capture(starter.program, { ...HERE, ...step.limits })).ok);
  const stopped = assert.rejects(capture(stayer.program, { ...HERE, ...step.limits }), /stopped/);
  const pids = [await starter.pid(), await stayer.pid()];

  const members = (await step.family().members()).map(({ pid }) => pid);
  assert.ok(pids.every((pid) => members.includes(pid)));
  // Wine reports processor time for the asking process alone.
  assert.ok(platform.inspect(process.pid).cpuSeconds > 0);

  const watch = { look: async () => null, toSweep: () => ({ family: step.family() }) };
  assert.deepEqual((await watchProgram(step, watch)).survivors, []);
  await stopped;
  assert.deepEqual([...pids, bystander].filter(isAlive), [bystander]);
});

test('what a step leaves lives on if it is not to be swept', async (t) => {
  const starter = child(t, 'starter');
  const step = await Step.launch(join(scratchFolder(t), 'on_done'), { ...HERE, ...starter });
  step.begin('');
  await watchProgram(step, { toSweep: () => null });
  const orphan = platform.inspect(await starter.pid());
  assert.ok(orphan);
  await platform.signal([orphan], 'SIGKILL');
});

test('a step outlives its launcher, and what it leaves ends with it', async (t) => {
  const stem = join(scratchFolder(t), 'check');
  const [starter, stayer] = [child(t, 'starter'), child(t, 'stayer')];
  const command = `${starter.command} && ${stayer.command}`;
  await runModule(`
    const { platform } = await load('system/processes/current.ts');
    const { Step } = await load('system/programs/step.ts');
    const program = platform.shell(${JSON.stringify(command)});
    const step = await Step.launch(${JSON.stringify(stem)}, { program, cwd: '.', env: process.env });
    step.begin('');
    while (!step.hasBegun()) await new Promise(setImmediate);`);
  const [orphan, running] = [await starter.pid(), await stayer.pid()];
  const members = await Step.attach(stem).family().members();
  assert.ok([orphan, running].every((pid) => members.some((member) => member.pid === pid)));

  process.kill(running);
  await until(() => !isAlive(orphan));
});

for (const [name, limits, outlives] of [
  ['breaks away from a job that ends with the launcher', 0x2800, true],
  ['still starts where breaking away is forbidden', 0x2000, false],
]) {
  test(`a detached program ${name}`, async (t) => {
    const detached = child(t, 'detached');
    const launcher = startModule(`
      const api = (await load('system/processes/win32-api.ts')).win32();
      const [job, information] = [api.CreateJobObjectW(null, null), Buffer.alloc(144)];
      information.writeUInt32LE(${limits}, 16);
      api.SetInformationJobObject(job, 9, information, information.length);
      api.AssignProcessToJobObject(job, api.GetCurrentProcess());
      const { platform } = await load('system/processes/current.ts');
      console.log(platform.detach(${JSON.stringify(detached.program)}, '.', {}));
      await new Promise((resolve) => process.stdin.on('end', resolve).resume());`);
    const [printed] = await once(launcher.stdout, 'data');
    const info = platform.inspect(await detached.pid());
    t.after(() => platform.signal([info], 'SIGKILL'));
    assert.equal(Number(printed), info.pid);
    assert.ok(!isAlive(info.ppid), 'no tree kill leads to it');

    launcher.stdin.end();
    await once(launcher, 'exit');
    await until(() => isAlive(info.pid) === outlives);
  });
}

test('a record is replaced although a reader holds it open for a while', async (t) => {
  const path = join(scratchFolder(t), 'record.json');
  writeFileSync(path, '');
  const hold = 'fs.openSync(process.argv[1]); console.log(); setTimeout(() => {}, 300)';
  await once(spawn(process.execPath, ['-e', hold, path]).stdout, 'data');
  writeRecord(path, { isNew: true });
  assert.equal(JSON.parse(readFileSync(path, 'utf8')).isNew, true);
});

test('the calls about power and inheritance answer', () => {
  keepAwake(true);
  keepAwake(false);
  const awakeS = awakeSecondsSince(monotonicSeconds() - 40);
  assert.ok(awakeS > 39 && awakeS < 60);
  assert.match(platform.inheritance(), / \d+,\d+,\d*$/);
});

/** Runs code in a Node of its own, in which `load` imports a file of this project. */
function startModule(code) {
  const load = `const load = (file) => import(${JSON.stringify(pathToFileURL(ROOT))} + file);`;
  const args = ['--import=tsx', '--input-type=module', '-e', `${load}${code}; process.exit()`];
  return spawn(process.execPath, args, { cwd: ROOT, stdio: ['pipe', 'pipe', 'inherit'] });
}

async function runModule(code) {
  assert.deepEqual(await once(startModule(code), 'exit'), [0, null]);
}
