// What must go on living: shared daemons when a job ends, and a job when its surroundings do.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import treeKill from 'tree-kill';
import { killed } from '../../registry/result.ts';
import { Run } from '../../registry/run.ts';
import { requestStop } from '../../registry/running.ts';
import { keepersOf, untilNoSupervisor } from '../support/jobs.ts';
import {
  destroy,
  isInstalled,
  lives,
  look,
  NEEDS_SHAPES,
  processesOfJob,
  Shapes,
  signal,
} from '../support/processes.ts';
import { act, FORKS, standInProject } from '../support/project.ts';
import { until } from '../support/until.ts';

test('a job and its surroundings', { skip: NEEDS_SHAPES }, async (t) => {
  const project = await standInProject(t);
  const file = (name) => join(project.root, name);

  await t.test('shared daemons and spared programs are left, and nothing else', async (t) => {
    const renamed = (name) => `cp "$(command -v sleep)" ${name}; ./${name} 120 & echo $!`;
    const pidIn = (command) => `${command} | grep -o -m 1 -E '(PID=|D )[0-9]+' | tr -dc 0-9`;
    const starters = {
      ordinary: renamed('ordinary'),
      spared: renamed('a-server-with-a-long-name'),
      // Not every build of git has this daemon, so this one only bears its command line.
      fsmonitor: `perl -e '$0 = "git fsmonitor--daemon run --detach"; open F, ">titled"; sleep 120' &
        until [ -e titled ]; do sleep 0.02; done; echo $!`,
      ...(isInstalled('ssh-agent') && { ssh: pidIn('ssh-agent -s -a "$PWD/ssh"') }),
      ...(isInstalled('gpg-connect-agent') && {
        // A home under another name than .gnupg never leads to the user's own agent.
        gpg: pidIn(`mkdir -m 700 gpg; gpg-connect-agent --homedir "$PWD/gpg" 'getinfo pid' /bye`),
      }),
    };
    const script = Object.entries(starters).map(([name, code]) => `{ ${code}; } > ${name}.pid`);
    const shell = [`cd '${project.root}'`, ...script, 'touch started'].join('\n');
    const spare = ['--spare', 'a-server-with-a-long-name,node'];
    await project.ok('fork', 'api', 'daemons', '--prompt', act({ shell }, 'hang'), ...spare);
    const { agent } = await processesOfJob(project, 'daemons.1');
    await until(() => existsSync(file('started')));
    const names = Object.keys(starters);
    const started = names.map((name) => look(Number(readFileSync(file(`${name}.pid`), 'utf8'))));
    t.after(() => destroy(agent, ...started));

    await project.ok('kill', 'daemons');
    const isLeft = (_, index) => lives(started[index]) && look(started[index].pid).state !== 'T';
    assert.deepEqual(names.filter(isLeft), names.slice(1));
    assert.equal(lives(agent), false, 'the agent runs on Node, and is still not spared');
  });

  await t.test('a killer that dies in mid-sweep leaves nothing frozen', async (t) => {
    // Once its parent has obeyed the polite signal, only the killer's notes lead to this one.
    const shapes = new Shapes(project, ['session no-env no-limit deaf']);
    t.after(() => shapes.destroy());
    const dieAtFirstKill = `const { kill } = process;
      process.kill = (pid, signal) => kill(signal === 'SIGKILL' ? process.pid : pid, signal);`;
    writeFileSync(file('die.cjs'), dieAtFirstKill);
    const prompt = act('ignoreTerm', { shell: shapes.command }, 'hang');
    // An earlier job's supervisor, if it were still there, would take over the sweep.
    await untilNoSupervisor(project);
    await project.exits(0, ['fork', 'api', 'frozen', '--prompt', prompt], {
      env: { NODE_OPTIONS: `--require=${file('die.cjs')}` },
    });
    const { supervisor, wrapper, agent } = await processesOfJob(project, 'frozen.1');
    t.after(() => destroy(wrapper, agent));
    await shapes.ready();

    // A keeper would finish the sweep before we could see it half done.
    await destroy(...keepersOf(supervisor.pid).map(look));
    // `forks kill` would stay and finish the sweep itself.
    requestStop(new Run(project.runDir), 'frozen.1', killed('requested', null));
    await until(() => !lives(supervisor));
    const family = [wrapper, agent, ...shapes.reported(shapes.names[0])];
    assert.deepEqual(
      family.map(({ pid }) => look(pid)?.state),
      ['T', 'T', 'T'],
    );

    await project.ok('list');
    const { status, reason } = await until(() => project.record('frozen.1', 'result'));
    assert.deepEqual([status, reason], ['killed', 'requested']);
    assert.deepEqual(family.filter(lives), []);
  });

  const ENDINGS = {
    hangup: (launcher) => process.kill(-launcher.pid, 'SIGHUP'),
    'tree-kill': (launcher) => promisify(treeKill)(launcher.pid, 'SIGKILL'),
  };
  for (const [name, end] of Object.entries(ENDINGS)) {
    await t.test(`a job outlives a ${name} aimed at its launcher`, async () => {
      const prompt = act('respond', { untilFile: file(name) }, 'result');
      const args = [FORKS, 'fork', 'api', name, '--prompt', prompt, '--wait'];
      const options = { cwd: project.repo, env: project.env, detached: true };
      const launcher = spawn(process.execPath, args, options);
      // `close` comes only when nobody holds the launcher's output any more.
      const closed = once(launcher, 'close');
      launcher.stdout.resume();
      const { supervisor, wrapper } = await processesOfJob(project, `${name}.1`);
      await end(launcher);
      await closed;

      const sessions = [launcher.pid, look(process.pid).session, wrapper.session];
      assert.ok(!sessions.includes(supervisor.session), 'the supervisor has its own session');
      writeFileSync(file(name), '');
      // No command runs, so only the first supervisor can have written this.
      assert.equal((await until(() => project.record(`${name}.1`, 'result'), 20_000)).status, 'ok');
    });
  }

  await t.test('a stopped agent gets to act on the polite signal', async () => {
    await project.ok('fork', 'api', 'paused', '--prompt', act('respond', 'hang'));
    const { agent } = await processesOfJob(project, 'paused.1');
    signal(agent, 'SIGSTOP');
    await project.ok('kill', 'paused');
    assert.equal((await project.show('paused')).signal, 'SIGTERM');
  });
});
