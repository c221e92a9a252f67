// Cases for `fleet.ts`, which has a server and workers running.
import assert from 'node:assert/strict';
import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../support/until.ts';
import { NAMESPACE, writing } from './support.ts';

export async function exchangeOutage({ project, exchange, machines, fork }) {
  const activity = (job) => project.record(job, 'heartbeat')?.activity;
  const signalWorkers = (signal) => machines.map(({ worker }) => worker.child.kill(signal));
  await project.ok('init', '--max-remote', '1');
  signalWorkers('SIGSTOP');
  try {
    await fork('sent', writing('sent'));
    await fork('unsent', writing('unsent'));
    await until(() => activity('sent.1') === 'Waiting for a worker');
    renameSync(exchange, `${exchange}.away`);
  } finally {
    signalWorkers('SIGCONT');
  }
  await project.ok('init', '--unset', 'max-remote');
  const hasNoticed = (job) => /exchange/.test(activity(job)) || project.record(job, 'result');
  await until(() => hasNoticed('sent.1') && hasNoticed('unsent.1'));
  renameSync(`${exchange}.away`, exchange);

  for (const job of (await project.ok('wait', 'sent', 'unsent')).results) {
    assert.deepEqual([job.files_changed, job.warnings], [[`${job.name}.txt`], undefined]);
  }
}

export async function refusedPush({ project, exchange, fork }) {
  const removeHook = hookPushes(exchange, 'echo Read only; exit 1');
  await fork('barred', writing('barred'));
  const [job] = (await project.exits(4, ['wait', 'barred']).finally(removeHook)).results;
  assert.equal(job.reason, 'spawn_failed');
  assert.match(job.reason_detail, /Read only/);
}

export async function killDuringHungPush({ project, exchange, machines, fork, atGate }) {
  const hanging = join(project.root, 'hanging');
  const hang = `touch ${hanging}; while [ -e ${hanging} ]; do sleep 0.1; done`;
  const removeHook = hookPushes(exchange, `if grep -q stuck.*attempt; then ${hang}; fi`);
  await fork('stuck', writing('stuck', 'never'));
  await atGate('stuck.1');
  await until(() => existsSync(hanging));

  const killing = project.ok('kill', 'stuck');
  try {
    await until(() => machines.every((machine) => machine.jobProcesses().length === 0), 15_000);
  } finally {
    removeHook();
    rmSync(hanging);
  }
  assert.deepEqual((await killing).jobs[0].files_changed, ['stuck.txt']);
  await project.forks(['wait', 'stuck']);
}

/** The same as when this machine sleeps for longer than the server keeps its records. */
export async function forgottenByServer({ project, address, exchange, fork }) {
  const temporal = `env -i PATH="$PATH" HOME="$HOME" temporal`;
  const where = `-n ${NAMESPACE} --address ${address}`;
  const removeHook = hookPushes(
    exchange,
    `read old new ref; git cat-file -e $new:result.json || exit 0
    ${temporal} workflow terminate ${where} --workflow-id $(echo $ref | cut -d/ -f4)`,
    'post-receive',
  );
  await fork('old', writing('old'));
  const [job] = (await project.ok('wait', 'old').finally(removeHook)).results;
  assert.deepEqual(
    [job.answer, typeof job.host, job.files_changed, job.cost_estimated],
    ['Wrote old', 'string', ['old.txt'], undefined],
  );
  assert.ok(!project.record('old.1', 'return').attempts.current?.is_delivered);
}

/** It ends the server. */
export async function serverGone({ project, address, exchange, server, fork, atGate }) {
  await project.ok('init', '--temporal', address, '--temporal-namespace', NAMESPACE);
  await fork('last', writing('last', 'serverless'));
  await atGate('last.1');
  server.kill('SIGKILL');
  project.world.openGate('serverless');
  const inExchange = (...args) => project.git('-C', exchange, ...args);
  await until(() => {
    const ref = inExchange('for-each-ref', '--format=%(refname)', 'refs/forks/jobs/last-*/att*');
    return ref && inExchange('ls-tree', ref).includes('result.json');
  });

  process.kill(project.record('last.1', 'heartbeat').agent_pid, 'SIGKILL');
  const [job] = (await project.ok('wait', 'last')).results;
  assert.deepEqual([job.status, job.files_changed], ['ok', ['last.txt']]);
}

function hookPushes(exchange, script, when = 'pre-receive') {
  const hook = join(exchange, 'hooks', when);
  writeFileSync(hook, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return () => rmSync(hook);
}
