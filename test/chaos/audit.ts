// What must be true of a run after chaos.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { standInStarts } from '../support/jobs.ts';

export const CAP = 4;
export const CHECK_CAP = 1;

export function audit(project, chaos) {
  const folders = readdirSync(join(project.runDir, 'jobs')).sort();
  const ledger = project.ledger();
  assert.deepEqual(ledger.map(({ job }) => job).sort(), folders, 'one ledger line for each job');
  const results = folders.map((job) => project.record(job, 'result'));
  assert.ok(results.every(Boolean), 'one result for each job');
  const forks = results.filter(({ kind }) => kind === 'fork');
  assert.deepEqual(
    forks.map(({ job }) => job),
    chaos.acknowledged.toSorted(),
    'each task is one job',
  );
  assert.deepEqual(
    forks.filter(({ status, reason }) => status !== 'ok' && reason !== 'requested'),
    [],
    'no work is lost',
  );

  const starts = standInStarts(project);
  assert.equal(new Set(starts).size, starts.length, 'none starts twice');
  assert.equal(new Set(chaos.delivered).size, chaos.delivered.length, 'none is delivered twice');
  assert.deepEqual(
    forks.filter(({ job }) => !chaos.printed.has(job)),
    [],
    'each is delivered',
  );
  const mostAtOnce = peakOverlap(readLog(project.home, 'spans'));
  assert.ok(mostAtOnce <= CAP, `${mostAtOnce} ran at once`);
  const mostChecks = peakOverlap(readLog(project.home, 'checks'));
  assert.ok(mostChecks <= CHECK_CAP, `${mostChecks} checks ran at once`);

  const ok = forks.filter(({ status }) => status === 'ok').length;
  return {
    jobs: forks.length,
    ok,
    killed_on_request: forks.length - ok,
    merged: auditWork(project, forks),
    most_at_once: mostAtOnce,
    most_checks_at_once: mostChecks,
    hand_overs: chaos.handOvers,
    restarts: readLog(project.runDir, 'supervisor.log').split('Restarting.').length - 1,
    sigkilled: chaos.killed,
  };
}

/** Each fork that is ok has landed once, whole, and no other has. Returns their number. */
function auditWork(project, forks) {
  const landed = forks.filter(
    ({ job, status }) => status === 'ok' && project.record(job, 'spec').worktree,
  );
  assert.deepEqual(
    project.git('ls-tree', '--name-only', 'main').split('\n').sort(),
    ['README.md', ...landed.map(({ name }) => `${name}.txt`)].sort(),
  );
  for (const { name, check } of landed) {
    assert.equal(readFileSync(join(project.repo, `${name}.txt`), 'utf8'), `${name}\n`);
    assert.equal(check?.ok, true, `${name} was checked`);
    const commits = project.git(
      'log',
      '--full-history',
      '--no-merges',
      '--format=%H',
      'main',
      '--',
      `${name}.txt`,
    );
    assert.equal(commits.split('\n').length, 1, `${name} has one commit`);
  }
  assert.equal(project.git('status', '--porcelain'), '', 'the checkout matches its branch');
  return landed.length;
}

export function readLog(folder, file) {
  return existsSync(join(folder, file)) ? readFileSync(join(folder, file), 'utf8') : '';
}

/** By the programs' own log. One that was killed has no end, and is left out. */
function peakOverlap(log) {
  const lines = log
    .trim()
    .split('\n')
    .map((line) => line.split(' '));
  const ended = new Set(lines.filter(([edge]) => edge === 'end').map(([, job]) => job));
  let [running, peak] = [0, 0];
  for (const [edge] of lines.filter(([, job]) => ended.has(job))) {
    running += edge === 'begin' ? 1 : -1;
    peak = Math.max(peak, running);
  }
  return peak;
}
