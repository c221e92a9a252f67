import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../../simulator/model/script.ts';
import { until } from '../support/until.ts';
import { reasonsOf } from '../support/worktrees.ts';
import { createFleet, fleetWithWorker, PATIENCE_MS, writing } from './fleet.ts';
import { startGateway } from './gateway.ts';

test('twelve forks hit the cache on two workers, are billed once, and merge', async (t) => {
  const { project, exchange, east, west } = await fleetOfTwo(t);
  const jobs = await collectAndMerge(project, await forkTwelve(project));
  assert.deepEqual([...new Set(jobs.map(({ host }) => host))].sort(), ['east', 'west']);
  const usage = await project.ok('usage');
  assert.ok(Math.abs(usage.total_usd / project.world.billedUsd() - 1) < 0.001);
  assert.equal(usage.estimated_usd, 0);

  await until(() => east.guests().length + west.guests().length === 0);
  const refs = project.git('-C', exchange, 'for-each-ref', '--format=%(refname)');
  assert.match(refs, /^refs\/forks\/commits\/\w+$/);
  assert.equal(project.git('-C', east.repo, 'branch', '--list', 'forks/*'), '');
  assert.equal(project.git('-C', east.repo, 'status', '--porcelain'), '');
});

test('twelve forks hit the cache and merge although a machine dies midway', async (t) => {
  const { project, live, east } = await fleetOfTwo(t);
  await project.ok('init', '--lost-after-s', '20');
  const names = await forkTwelve(project, 'died');
  const heldOn = (host) =>
    names.filter((name) => live(`${name}.1`)?.host === host && live(`${name}.1`).turns === 2);
  await until(() => heldOn('east').length === 3 && heldOn('west').length === 3, PATIENCE_MS);
  const wasted = new Map(heldOn('east').map((name) => [name, live(`${name}.1`).cost_usd]));
  await east.close();
  project.world.openGate('died');

  for (const job of await collectAndMerge(project, names)) {
    assert.equal(job.host, 'west');
    assert.equal(job.cost_estimated, wasted.has(job.name));
    if (!wasted.has(job.name)) continue;
    const { cost_usd: ownUsd } = project.record(job.job, 'return').result;
    assert.ok(wasted.get(job.name) > 0);
    assert.ok(Math.abs(job.cost_usd - ownUsd - wasted.get(job.name)) < 1e-6);
    assert.match(job.warnings[0], /Attempt 1, on east, was lost/);
  }
});

test('a campaign reaches zero on the workers', async (t) => {
  const { project } = await fleetWithWorker(t);
  project.commit({ 'a.txt': 'TODO\n', 'b.txt': 'TODO\n' });
  project.world.script = ({ prompt, step }) => {
    const file = prompt.match(/Finish (\w+\.txt)/)?.[1];
    return file && step === 0 ? { shell: `echo done > ${file}` } : undefined;
  };
  const file = join(project.root, 'todo.md');
  const matter = 'base: api\nlist: git grep -l TODO\ntasks_format: lines\nremote: true\n';
  writeFileSync(file, `---\n${matter}---\nFinish {line}\n`);
  const { ended, rounds } = await project.ok('campaign', file, '--run', 'default');
  assert.deepEqual([ended, rounds.length, rounds[0].landed], ['done', 1, 2]);
  const { results } = await project.ok('results');
  assert.equal((await project.show(results[0].name)).host, 'east');
});

test('remote forks are reviewed, held to their scope, and may give up', async (t) => {
  const { project, fork } = await fleetWithWorker(t);
  project.world.script = ({ prompt }) => {
    const [, approve] = prompt.match(/Verdict: (true|false)/) ?? [];
    const isReview = approve && /"approve"/.test(prompt);
    return isReview ? { text: `{"approve":${approve},"reason":"So."}` } : undefined;
  };
  await fork('approved', writing('approved'), '--review', 'Verdict: true');
  await fork('vetoed', writing('vetoed'), '--review', 'Verdict: false');
  await fork('astray', writing('astray'), '--may-change', 'other.txt');
  await fork('stuck', scripted({ text: 'BLOCKED: no key' }));
  const { results } = await project.exits(4, ['wait', '--all']);
  assert.deepEqual(reasonsOf(results), {
    approved: undefined,
    vetoed: 'review_failed',
    astray: 'out_of_scope',
    stuck: 'blocked',
  });
});

async function fleetOfTwo(t) {
  const fleet = await createFleet(t);
  const gateway = await startGateway(t, fleet);
  const [east, west] = [fleet.addMachine('east'), fleet.addMachine('west', gateway)];
  await Promise.all([east.start(), west.start()]);
  return { ...fleet, east, west };
}

async function forkTwelve(project, gate) {
  const names = Array.from({ length: 12 }, (_, index) => `task-${index + 10}`);
  const folder = join(project.root, 'tasks');
  mkdirSync(folder);
  for (const name of names) writeFileSync(join(folder, `${name}.md`), writing(name, gate));
  await project.ok('fork', 'api', '--tasks', folder, '--remote', '--check', 'ls task-*.txt');
  return names;
}

async function collectAndMerge(project, names) {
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
