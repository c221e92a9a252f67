import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import getPort from 'get-port';
import { scripted } from '../../simulator/model/script.ts';
import { Shapes } from '../support/processes.ts';
import { bash, write } from '../support/project.ts';
import { until } from '../support/until.ts';
import { createFleet, fleetWithWorker, writing } from './fleet.ts';

test('a job that no worker has taken waits, and is killed at no cost', async (t) => {
  const { project, fork, requestsOf, addMachine } = await createFleet(t);
  await fork('early', writing('early'));
  await until(() => project.record('early.1', 'heartbeat')?.activity === 'Waiting for a worker');
  await project.refuses('unsupported', ['send', 'early', '--prompt', 'Hello']);
  await project.refuses('unsupported', ['renew', 'early']);
  await project.ok('kill', 'early');
  const { status, cost_usd, warnings } = await project.show('early');
  assert.deepEqual([status, cost_usd, warnings], ['killed', 0, []]);

  await addMachine('east').start();
  await fork('later', writing('later'), '--wait');
  assert.equal(requestsOf('early').length, 0, 'a worker that comes later does not run it');
});

test("a job's deadline counts from when a worker takes it", async (t) => {
  const { project, fork, addMachine } = await createFleet(t);
  await fork('patient', 'Work', '--setup', 'sleep 600', '--max-minutes', '0.03');
  await until(() => {
    const heartbeat = project.record('patient.1', 'heartbeat');
    return heartbeat?.clocks.age_s > 2 || project.record('patient.1', 'result');
  });
  await addMachine('east').start();

  const [job] = (await project.exits(4, ['wait', 'patient'])).results;
  assert.deepEqual([job.status, typeof job.host], ['timeout', 'string']);
});

test('a fork is continued on a worker and then here, with its note and log', async (t) => {
  const { project, fork } = await fleetWithWorker(t);
  project.world.script = ({ prompt, step }) => {
    const note = prompt.includes('Take a note') && prompt.match(/Note file: (.*)/)[1];
    return note && step === 0 ? { tools: [write(note, 'Noted')] } : undefined;
  };
  await fork('talk', writing('talk'), '--wait');
  await project.ok('continue', 'talk', '--prompt', 'Take a note', '--wait');
  await project.ok('continue', 'talk', '--no-remote', '--prompt', writing('home'), '--wait');
  const [first, second, third] = await Promise.all([1, 2, 3].map((n) => project.show(`talk.${n}`)));
  assert.deepEqual([second.session_id, third.session_id], [first.session_id, first.session_id]);
  assert.deepEqual([typeof second.host, third.host], ['string', undefined]);
  assert.ok(third.cache.read_tokens > second.cache.read_tokens, 'it has all of the conversation');
  assert.equal(second.note, join(project.runDir, 'notes/talk.md'));
  assert.equal(readFileSync(second.note, 'utf8'), 'Noted');
  assert.deepEqual(third.files_changed, ['home.txt', 'talk.txt']);
  assert.match(project.git('log', '--format=%b', first.branch), /^Work of talk\.1\.$/m);
  assert.match(JSON.stringify(await project.ok('diff', 'talk')), /talk\.txt/);
  assert.equal((await project.ok('logs', 'talk.1')).entries.at(-1).text, 'Wrote talk');
});

test('a remote kill leaves no survivor, and brings the work home', async (t) => {
  const { project, fork, atGate, east } = await fleetWithWorker(t);
  const shapes = new Shapes(project, ['session', 'nohup', 'deaf']);
  const tools = [write('half.txt', 'half\n'), bash(shapes.command)];
  await fork(
    'doomed',
    scripted({ tools }, { text: 'Never', gate: 'never' }),
    '--allowed-tools',
    'Bash',
  );
  await shapes.ready();
  const { host } = await atGate('doomed.1');
  await until(async () => (await project.ok('logs', 'doomed')).entries.length > 0);
  assert.deepEqual(shapes.surviving(), shapes.names);

  await project.ok('kill', 'doomed');
  assert.deepEqual(shapes.surviving(), []);
  const job = await project.show('doomed');
  assert.deepEqual(
    [job.status, job.reason, job.host, job.survivors, job.files_changed],
    ['killed', 'requested', host, [], ['half.txt']],
  );
  assert.ok(job.cost_usd > 0);
  await until(() => east.processes().length === 0);
});

test("the run's budget ends a remote job", async (t) => {
  const { project, fork, atGate, east } = await fleetWithWorker(t);
  const { total_usd: spent } = await project.ok('usage');
  await fork('dear', writing('dear', 'never'));
  await atGate('dear.1');
  await project.ok('init', '--budget-usd', String(spent + 0.0001));
  const { results } = await project.exits(4, ['wait', 'dear']);
  assert.equal(results[0].reason, 'budget');
  await until(() => east.processes().length === 0);
});

test('a wrong server or namespace is refused, and nothing is queued', async (t) => {
  const { project } = await createFleet(t);
  const args = ['fork', 'api', 'nowhere', '--remote', '--prompt', 'Work'];
  await project.ok('init', '--temporal-namespace', 'absent');
  await project.refuses('temporal_unreachable', args);
  await project.ok('init', '--temporal', `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`);
  await project.refuses('temporal_unreachable', args);
  await project.refuses('temporal_unreachable', ['worker']);
  assert.equal(project.record('nowhere.1', 'spec'), null);
});
