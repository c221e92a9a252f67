// `npm run test:cluster` runs this, with the SDK and the server that it has installed.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../../simulator/model/script.ts';
import { Shapes } from '../support/processes.ts';
import { bash, write } from '../support/project.ts';
import { until } from '../support/until.ts';
import {
  API_KEY,
  createFleet,
  environmentOf,
  freePort,
  PATIENCE_MS,
  startGateway,
  writing,
} from './support.ts';
import {
  exchangeOutage,
  forgottenByServer,
  killDuringHungPush,
  refusedPush,
  serverGone,
} from './troubles.ts';

test('one base serves a fleet', async (t) => {
  const fleet = await createFleet(t);
  const { project, fork, live, atGate } = fleet;
  const { world } = project;
  const gateway = await startGateway(t, project.root, fleet.address);
  const [east, west] = [fleet.addMachine('east'), fleet.addMachine('west', gateway)];

  const requestsOf = (name) => world.charges.filter(({ prompt }) => prompt.includes(`${name}.txt`));

  async function forkTwelve(prefix, gate) {
    const names = Array.from({ length: 12 }, (_, index) => `${prefix}-${index + 10}`);
    const folder = join(project.root, prefix);
    mkdirSync(folder);
    for (const name of names) writeFileSync(join(folder, `${name}.md`), writing(name, gate));
    const check = ['--check', `ls ${prefix}-*.txt`];
    await project.ok('fork', 'api', '--tasks', folder, '--remote', ...check);
    return names;
  }

  async function collectAndMerge(names) {
    await project.ok('wait', '--all');
    const jobs = [];
    for (const name of names) jobs.push(await project.show(name));
    for (const { job, name, status, cache, check, files_changed } of jobs) {
      assert.deepEqual(
        [job, status, cache.verdict, check.ok, files_changed],
        [`${name}.1`, 'ok', 'hit', true, [`${name}.txt`]],
      );
      assert.equal(project.ledger().filter((entry) => entry.job === job).length, 1);
    }
    await project.ok('merge', ...names);
    for (const name of names) assert.equal(project.git('show', `HEAD:${name}.txt`), name);
    return jobs;
  }

  await t.test('a job that no worker has taken waits, and is killed at no cost', async () => {
    await fork('early', writing('early'));
    await until(() => project.record('early.1', 'heartbeat')?.activity === 'Waiting for a worker');
    await project.refuses('unsupported', ['send', 'early', '--prompt', 'Hello']);
    await project.refuses('unsupported', ['renew', 'early']);
    await project.ok('kill', 'early');
    const { status, cost_usd, warnings } = await project.show('early');
    assert.deepEqual([status, cost_usd, warnings], ['killed', 0, []]);
    await project.forks(['wait', '--all']);
  });

  await fork('patient', 'Work', '--setup', 'sleep 600', '--max-minutes', '0.03');
  await until(() => {
    const heartbeat = project.record('patient.1', 'heartbeat');
    return heartbeat?.clocks.age_s > 2 || project.record('patient.1', 'result');
  });
  await Promise.all([east.start(), west.start()]);

  await t.test("a job's deadline counts from when a worker takes it", async () => {
    const [job] = (await project.exits(4, ['wait', 'patient'])).results;
    assert.deepEqual([job.status, typeof job.host], ['timeout', 'string']);
  });

  await t.test(
    'twelve forks hit the cache on two workers, are billed once, and merge',
    async () => {
      const jobs = await collectAndMerge(await forkTwelve('calm'));
      assert.deepEqual([...new Set(jobs.map(({ host }) => host))].sort(), ['east', 'west']);
      const usage = await project.ok('usage');
      assert.ok(Math.abs(usage.total_usd / world.billedUsd() - 1) < 0.001);
      assert.equal(usage.estimated_usd, 0);
      assert.equal(requestsOf('early').length, 0);

      await until(() => east.guests().length + west.guests().length === 0);
      const refs = project.git('-C', fleet.exchange, 'for-each-ref', '--format=%(refname)');
      assert.match(refs, /^refs\/forks\/commits\/\w+$/);
      assert.equal(project.git('-C', east.repo, 'branch', '--list', 'forks/*'), '');
      assert.equal(project.git('-C', east.repo, 'status', '--porcelain'), '');
    },
  );

  await t.test('a fork is continued on a worker and then here, with its note and log', async () => {
    world.script = ({ prompt, step }) => {
      const note = prompt.includes('Take a note') && prompt.match(/Note file: (.*)/)[1];
      return note && step === 0 ? { tools: [write(note, 'Noted')] } : undefined;
    };
    await fork('talk', writing('talk'), '--wait');
    await project.ok('continue', 'talk', '--prompt', 'Take a note', '--wait');
    await project.ok('continue', 'talk', '--no-remote', '--prompt', writing('home'), '--wait');
    const [first, second, third] = await Promise.all(
      [1, 2, 3].map((n) => project.show(`talk.${n}`)),
    );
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

  await t.test('a remote kill leaves no survivor, and brings the work home', async () => {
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
    await until(() => east.processes().length + west.processes().length === 0);
    await project.forks(['wait', '--all']);
  });

  await t.test("the run's budget ends a remote job", async () => {
    const { total_usd: spent } = await project.ok('usage');
    await fork('dear', writing('dear', 'never'));
    await atGate('dear.1');
    await project.ok('init', '--budget-usd', String(spent + 0.0001));
    const { results } = await project.exits(4, ['wait', 'dear']);
    assert.equal(results[0].reason, 'budget');
    await until(() => east.processes().length + west.processes().length === 0);
    await project.ok('init', '--unset', 'budget-usd');
  });

  await t.test('a job whose relay dies is recalled with its work', async () => {
    await fork('adrift', writing('adrift', 'never'));
    await atGate('adrift.1');
    process.kill(project.record('adrift.1', 'heartbeat').agent_pid, 'SIGKILL');
    const [job] = (await project.exits(4, ['wait', 'adrift'])).results;
    assert.deepEqual([job.status, job.files_changed], ['lost', ['adrift.txt']]);
    await until(() => east.processes().length + west.processes().length === 0);
  });

  await t.test('an outage of the exchange is waited out', () => exchangeOutage(fleet));
  await t.test('an exchange that refuses a job fails it at once', () => refusedPush(fleet));
  await t.test('a kill does not wait for a push that hangs', () => killDuringHungPush(fleet));
  await t.test('a result outlasts what the server remembers', () => forgottenByServer(fleet));

  await t.test("a job outlives its worker's restart and its own supervisor", async () => {
    await project.ok('init', '--lost-after-s', '40');
    await fork('steady', writing('steady', 'restarted'));
    const { host } = await atGate('steady.1');
    const machine = host === 'east' ? east : west;
    process.kill(project.ownerPid('steady.1'), 'SIGKILL');
    assert.equal((await machine.stop('SIGTERM')).code, 0);
    await machine.start();
    await machine.stop('SIGKILL');
    await machine.start();
    world.openGate('restarted');
    const [job] = (await project.ok('wait', 'steady')).results;
    assert.deepEqual([job.host, job.cost_estimated, job.warnings], [host, undefined, undefined]);
    assert.equal(requestsOf('steady').length, 2);
  });

  await t.test('twelve forks hit the cache and merge although a machine dies midway', async () => {
    await project.ok('init', '--lost-after-s', '20');
    const names = await forkTwelve('rough', 'died');
    const heldOn = (host) =>
      names.filter((name) => live(`${name}.1`)?.host === host && live(`${name}.1`).turns === 2);
    await until(() => heldOn('east').length === 3 && heldOn('west').length === 3, PATIENCE_MS);
    const wasted = new Map(heldOn('east').map((name) => [name, live(`${name}.1`).cost_usd]));
    await east.close();
    world.openGate('died');

    for (const job of await collectAndMerge(names)) {
      assert.equal(job.host, 'west');
      assert.equal(job.cost_estimated, wasted.has(job.name));
      if (!wasted.has(job.name)) continue;
      const { cost_usd: ownUsd } = project.record(job.job, 'return').result;
      assert.ok(wasted.get(job.name) > 0);
      assert.ok(Math.abs(job.cost_usd - ownUsd - wasted.get(job.name)) < 1e-6);
      assert.match(job.warnings[0], /Attempt 1, on east, was lost/);
    }
  });

  await t.test('a worker that is cut off ends its job, which another then does', async () => {
    await fork('cut', writing('cut', 'mended'), '--orphan-after-s', '10', '--unattended');
    assert.equal((await atGate('cut.1')).host, 'west');
    const variables = west.processes().flatMap(({ pid }) => environmentOf(pid));
    assert.ok(variables.length > 0 && !variables.some((variable) => variable.includes(API_KEY)));
    gateway.cut();
    await until(() => west.processes().length === 0, 30_000);

    world.openGate('mended');
    await east.start();
    assert.equal((await project.ok('wait', 'cut')).results[0].host, 'east');
    await until(() => east.guests().length === 0);
  });

  await t.test('a wrong server or namespace is refused, and nothing is queued', async () => {
    const args = ['fork', 'api', 'nowhere', '--remote', '--prompt', 'Work'];
    await project.ok('init', '--temporal-namespace', 'absent');
    await project.refuses('temporal_unreachable', args);
    await project.ok('init', '--temporal', `127.0.0.1:${await freePort()}`);
    await project.refuses('temporal_unreachable', args);
    await project.refuses('temporal_unreachable', ['worker']);
    assert.equal(project.record('nowhere.1', 'spec'), null);
  });

  await t.test('a finished job is recalled without the server', () => serverGone(fleet));
});
