// The last release leaves a run in mid-work, and today's code finishes it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { scripted } from '../simulator/model/script.ts';
import { killAndAwait, untilResponding } from './support/jobs.ts';
import { createProject, filler, write } from './support/project.ts';
import { installRelease, withHistory } from './support/releases.ts';
import { filesOn } from './support/worktrees.ts';

const RELEASE = '4f1c663';

function writing(file, gate) {
  return scripted({ tools: [write(file, 'work\n')] }, { gate, text: 'done' });
}

test(
  'a run that the last release left in mid-work is finished, from the cache',
  withHistory(RELEASE),
  async (t) => {
    const project = await createProject(t);
    const program = installRelease(RELEASE, project.root);
    const release = (...args) => project.exits(0, args, { program });
    const fork = (name, prompt, ...flags) =>
      release('fork', 'api', name, '--worktree', '--prompt', prompt, ...flags);

    await release('init', '--max-parallel', '1');
    await release('train', 'api', '--prompt', filler(30_000), '--wait');
    await release('train', 'layer', '--from', 'api', '--prompt', 'Read more.', '--wait');
    await fork('done', writing('done.txt'), '--wait');
    await fork('running', writing('running.txt', 'upgrade'), '--check', 'test -f running.txt');
    await untilResponding(project, 'running.1');
    await fork(
      'queued',
      writing('queued.txt'),
      '--after',
      'running',
      '--check',
      'test -f running.txt',
    );
    for (const pid of ['queued.1', 'running.1'].map((job) => project.ownerPid(job))) {
      await killAndAwait(pid);
    }

    await project.ok('list');
    project.world.openGate('upgrade');
    await project.ok('fork', 'api', 'new', '--worktree', '--prompt', writing('new.txt'));
    await project.ok('continue', 'done', '--prompt', writing('more.txt'));
    const { results } = await project.ok('wait', '--all');
    assert.deepEqual(results.map(({ job, cache }) => `${job} ${cache.verdict}`).sort(), [
      'done.2 hit',
      'new.1 hit',
      'queued.1 hit',
      'running.1 hit',
    ]);

    await project.ok('merge', '--all', '--into', 'all');
    const files = ['README.md', 'done.txt', 'more.txt', 'new.txt', 'queued.txt', 'running.txt'];
    assert.deepEqual(filesOn(project, 'all'), files);
    assert.equal((await project.ok('clean')).removed.length, 4);

    await project.ok('train', 'layer', '--retrain', '--wait');
    assert.ok((await project.ok('list')).bases.every(({ tokens }) => tokens > 30_000));
    const billed = project.world.charges.reduce((sum, { costUsd }) => sum + costUsd, 0);
    assert.ok(Math.abs((await project.ok('usage')).total_usd - billed) < 1e-6);
  },
);
