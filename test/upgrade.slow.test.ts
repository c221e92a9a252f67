// An earlier release leaves a run in mid-work, and today's code finishes it.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../simulator/model/script.ts';
import { killAndAwait, supervisorsOf, untilResponding } from './support/jobs.ts';
import { createProject, filler, write } from './support/project.ts';
import { installRelease, withHistory } from './support/releases.ts';
import { filesOn } from './support/worktrees.ts';

const RELEASES = ['4f1c663', '8f59c86'];
const { skip } = withHistory(RELEASES[0]);

function writing(file, gate) {
  return scripted({ tools: [write(file, 'work\n')] }, { gate, text: 'done' });
}

/** The run's records, by path. */
function recordsOf({ runDir }) {
  const files = readdirSync(runDir, { recursive: true }).filter((file) => /\.jsonl?$/.test(file));
  return Object.fromEntries(files.map((file) => [file, readFileSync(join(runDir, file), 'utf8')]));
}

async function releasedRun(t, commit) {
  const project = await createProject(t);
  const program = installRelease(commit, project.root);
  const release = (...args) => project.exits(0, args, { program });
  const fork = (name, prompt, ...flags) =>
    release('fork', 'api', name, '--worktree', '--prompt', prompt, ...flags);
  await release('init', '--max-parallel', '1');
  await release('train', 'api', '--prompt', filler(30_000), '--wait');
  return { project, program, release, fork };
}

for (const commit of RELEASES) {
  test(`a run that ${commit} left in mid-work is finished, from the cache`, { skip }, async (t) => {
    const { project, program, release, fork } = await releasedRun(t, commit);
    await release('train', 'layer', '--from', 'api', '--prompt', 'Read more.', '--wait');
    await fork('done', writing('done.txt'), '--wait');
    await fork('running', writing('running.txt', 'upgrade'), '--check', 'test -f running.txt');
    await untilResponding(project, 'running.1');
    const failsOnce = [
      '--check',
      'test -f running.txt -a "$FORKS_CHILD" != queued.1',
      '--retries=1',
    ];
    await fork('queued', writing('queued.txt'), '--after', 'running', ...failsOnce);
    const launch = ['fork', 'api', 'new', '--worktree', '--prompt', writing('new.txt')];
    assert.match((await project.refuses('busy', launch)).hint, /forks wait/);
    for (const pid of ['queued.1', 'running.1'].map((job) => project.ownerPid(job))) {
      await killAndAwait(pid);
    }

    await project.ok('list');
    project.world.openGate('upgrade');
    const { results: adopted } = await project.ok('wait', '--all');
    await project.ok('kill', '--all');
    const newer = Object.entries(recordsOf(project)).filter(([, text]) =>
      text.includes('"version":2'),
    );
    assert.deepEqual(newer, [], 'nothing has upgraded the run yet');
    assert.equal((await release('show', 'queued')).job.retry_of, 'queued.1');
    assert.equal((await release('diff', 'queued')).files[0].path, 'queued.txt');

    await project.ok(...launch);
    await project.ok('continue', 'done', '--prompt', writing('more.txt'));
    const { results } = await project.ok('wait', '--all');
    const verdicts = [...adopted, ...results].map(({ job, cache }) => `${job} ${cache.verdict}`);
    const jobs = ['done.2', 'new.1', 'queued.1', 'queued.2', 'running.1'];
    assert.deepEqual(
      verdicts.sort(),
      jobs.map((job) => `${job} hit`),
    );
    for (const args of [['list'], ['kill', '--all'], ['clean'], ['init'], ['show', 'done.1']]) {
      await project.refuses('bad_run', args, { program });
    }

    await project.ok('merge', '--all', '--into', 'all');
    const files = ['README.md', 'done.txt', 'more.txt', 'new.txt', 'queued.txt', 'running.txt'];
    assert.deepEqual(filesOn(project, 'all'), files);
    assert.equal((await project.ok('clean')).removed.length, 4);
    await project.ok('train', 'layer', '--retrain', '--wait');
    assert.ok((await project.ok('list')).bases.every(({ tokens }) => tokens > 30_000));
    const billed = project.world.charges.reduce((sum, { costUsd }) => sum + costUsd, 0);
    assert.ok(Math.abs((await project.ok('usage')).total_usd - billed) < 1e-6);
  });
}

test('an idle supervisor of the last release is made to leave', { skip }, async (t) => {
  const { project, release } = await releasedRun(t, RELEASES.at(-1));
  await release('train', 'warm', '--prompt', filler(30_000), '--keep-warm-minutes=60', '--wait');
  const [earlier] = supervisorsOf(project);
  await project.ok('fork', 'api', '--prompt', 'Go.', '--wait');
  assert.ok(earlier && !supervisorsOf(project).includes(earlier));
});
