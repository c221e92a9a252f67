import assert from 'node:assert/strict';
import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { filler } from '../support/project.ts';
import { until } from '../support/until.ts';
import { fleetWithWorker, hookPushes, writing } from './fleet.ts';

test('an outage of the exchange is waited out', async (t) => {
  const { project, exchange, fork, east } = await fleetWithWorker(t);
  const activity = (job) => project.record(job, 'heartbeat')?.activity;
  // A second fork of the same base would wait for the first one's cache hit.
  await project.ok('train', 'other', '--prompt', filler(30_000), '--wait');
  await project.ok('init', '--max-remote', '1');
  east.worker.child.kill('SIGSTOP');
  try {
    await fork('sent', writing('sent'));
    await project.ok('fork', 'other', 'unsent', '--remote', '--prompt', writing('unsent'));
    await until(() => activity('sent.1') === 'Waiting for a worker');
    renameSync(exchange, `${exchange}.away`);
  } finally {
    east.worker.child.kill('SIGCONT');
  }
  await project.ok('init', '--unset', 'max-remote');
  const hasNoticed = (job) => /exchange/.test(activity(job)) || project.record(job, 'result');
  await until(() => hasNoticed('sent.1') && hasNoticed('unsent.1'));
  renameSync(`${exchange}.away`, exchange);

  for (const job of (await project.ok('wait', 'sent', 'unsent')).results) {
    assert.deepEqual([job.files_changed, job.warnings], [[`${job.name}.txt`], undefined]);
  }
});

test('an exchange that refuses a job fails it at once', async (t) => {
  const { project, exchange, fork } = await fleetWithWorker(t);
  hookPushes(exchange, 'echo Read only; exit 1');
  await fork('barred', writing('barred'));
  const [job] = (await project.exits(4, ['wait', 'barred'])).results;
  assert.equal(job.reason, 'spawn_failed');
  assert.match(job.reason_detail, /Read only/);
});

test('a kill does not wait for a push that hangs', async (t) => {
  const { project, exchange, fork, atGate, east } = await fleetWithWorker(t);
  const hanging = join(project.root, 'hanging');
  const hang = `touch ${hanging}; while [ -e ${hanging} ]; do sleep 0.1; done`;
  const removeHook = hookPushes(exchange, `if grep -q stuck.*attempt; then ${hang}; fi`);
  await fork('stuck', writing('stuck', 'never'));
  await atGate('stuck.1');
  await until(() => existsSync(hanging));

  const killing = project.ok('kill', 'stuck');
  try {
    await until(() => east.jobProcesses().length === 0, 15_000);
  } finally {
    removeHook();
    rmSync(hanging);
  }
  assert.deepEqual((await killing).jobs[0].files_changed, ['stuck.txt']);
});
