import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  IS_INSIDE_NAMESPACE,
  NEEDS_NAMESPACE,
  passesInNamespace,
} from '../support/pid-namespace.ts';
import { destroy, lives, look, NEEDS_SHAPES, processesOfJob } from '../support/processes.ts';
import { act, createProject, ROOT, STAND_IN } from '../support/project.ts';
import { untilPidIn } from '../support/worktrees.ts';

const USERS_OWN = {
  terminal: ['terminal', 'editor', 'server', 'other-command'],
  daemon: ['editor', 'server', 'other-command'],
};

if (IS_INSIDE_NAMESPACE) {
  for (const backend of ['linux', 'portable']) {
    for (const kind of Object.keys(USERS_OWN)) {
      test(`${backend}, ${kind}`, (t) => killClient(t, backend, kind));
    }
  }
} else {
  const skip = NEEDS_SHAPES || NEEDS_NAMESPACE;
  test("killing a build server's client ends only what ran for it", { skip }, () =>
    passesInNamespace(import.meta.url, 4),
  );
}

async function killClient(t, backend, kind) {
  const project = await createProject(t);
  project.env.FORKS_PROCESS_BACKEND = backend;
  await project.ok('train', 'api', '--binary', STAND_IN, '--prompt', 'Read.', '--wait');
  const folder = mkdtempSync(join(project.root, 'server-'));
  const shell = `cd '${folder}'; env | grep -E '^(PATH|FORKS_JOB_TAG)=' > new; mv new request`;
  await project.ok('fork', 'api', 'a', '--prompt', act('respond', { shell }, 'hang'));
  await processesOfJob(project, 'a.1');

  // The user's programs are younger than the fork.
  const script = join(ROOT, 'test/support/build-server.pl');
  spawn('perl', [script, folder, kind], { env: project.env, stdio: 'ignore' }).unref();
  const roles = [...USERS_OWN[kind], 'command', 'orphan'];
  const processes = {};
  for (const role of roles) processes[role] = look(await untilPidIn(join(folder, role)));
  t.after(() => destroy(...Object.values(processes)));

  await project.ok('kill', 'a');
  const isRunning = (role) => lives(processes[role]) && look(processes[role].pid).state !== 'T';
  assert.deepEqual(roles.filter(isRunning), USERS_OWN[kind]);
}
