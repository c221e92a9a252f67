import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../support/until.ts';
import { createFleet, fleetWithWorker, hookPushes, NAMESPACE, writing } from './fleet.ts';
import { API_KEY, startGateway } from './gateway.ts';
import { environmentOf } from './machine.ts';

test('a job whose relay dies is recalled with its work', async (t) => {
  const { project, fork, atGate, east } = await fleetWithWorker(t);
  await fork('adrift', writing('adrift', 'never'));
  await atGate('adrift.1');
  process.kill(project.record('adrift.1', 'heartbeat').agent_pid, 'SIGKILL');
  const [job] = (await project.exits(4, ['wait', 'adrift'])).results;
  assert.deepEqual([job.status, job.files_changed], ['lost', ['adrift.txt']]);
  await until(() => east.processes().length === 0);
});

test("a job outlives its worker's restart and its own supervisor", async (t) => {
  const { project, fork, atGate, requestsOf, east } = await fleetWithWorker(t);
  await project.ok('init', '--lost-after-s', '40');
  await fork('steady', writing('steady', 'restarted'));
  const { host } = await atGate('steady.1');
  process.kill(project.ownerPid('steady.1'), 'SIGKILL');
  assert.equal((await east.stop('SIGTERM')).code, 0);
  await east.start();
  await east.stop('SIGKILL');
  await east.start();
  project.world.openGate('restarted');
  const [job] = (await project.ok('wait', 'steady')).results;
  assert.deepEqual([job.host, job.cost_estimated, job.warnings], [host, undefined, undefined]);
  assert.equal(requestsOf('steady').length, 2);
});

test('a worker that is cut off ends its job, which another then does', async (t) => {
  const fleet = await createFleet(t);
  const { project, fork, atGate, addMachine } = fleet;
  const gateway = await startGateway(t, fleet);
  const [east, west] = [addMachine('east'), addMachine('west', gateway)];
  await west.start();
  await project.ok('init', '--lost-after-s', '20');
  await fork('cut', writing('cut', 'mended'), '--orphan-after-s', '10', '--unattended');
  assert.equal((await atGate('cut.1')).host, 'west');
  const variables = west.processes().flatMap(({ pid }) => environmentOf(pid));
  assert.ok(variables.length > 0 && !variables.some((variable) => variable.includes(API_KEY)));
  gateway.cut();
  await until(() => west.processes().length === 0, 30_000);

  project.world.openGate('mended');
  await east.start();
  assert.equal((await project.ok('wait', 'cut')).results[0].host, 'east');
  await until(() => east.guests().length === 0);
});

// The same as when this machine sleeps for longer than the server keeps its records.
test('a result outlasts what the server remembers', async (t) => {
  const { project, address, exchange, fork } = await fleetWithWorker(t);
  const temporal = `env -i PATH="$PATH" HOME="$HOME" temporal`;
  const where = `-n ${NAMESPACE} --address ${address}`;
  hookPushes(
    exchange,
    `read old new ref; git cat-file -e $new:result.json || exit 0
    ${temporal} workflow terminate ${where} --workflow-id $(echo $ref | cut -d/ -f4)`,
    'post-receive',
  );
  await fork('old', writing('old'));
  const [job] = (await project.ok('wait', 'old')).results;
  assert.deepEqual(
    [job.answer, typeof job.host, job.files_changed, job.cost_estimated],
    ['Wrote old', 'string', ['old.txt'], undefined],
  );
  assert.ok(!project.record('old.1', 'return').attempts.current?.is_delivered);
});

test('a finished job is recalled without the server', async (t) => {
  const { project, exchange, server, fork, atGate } = await fleetWithWorker(t);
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
});
