import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { isAlive, killAlone, untilNoSupervisor } from '../support/jobs.ts';
import { until } from '../support/until.ts';
import { campaignProject, MEND_ALL, todos } from './support.ts';

const MOST_KILLS = Number(process.env.CHAOS_KILLS ?? 8);

/** The forks wait for a file, once they have made another. */
function holdForks(campaign) {
  const { home } = campaign.project;
  campaign.fixWith(`touch ~/held; until test -e ~/go; do sleep 0.05; done; ${MEND_ALL}`);
  return {
    untilHeld: () => until(() => existsSync(join(home, 'held'))),
    release: () => writeFileSync(join(home, 'go'), ''),
  };
}

test('a campaign that is killed at random moments pays for no task twice', async (t) => {
  const campaign = await campaignProject(t, todos(6), { check: 'true', max_parallel: '2' });
  const { project, file } = campaign;
  const startedAt = performance.now();
  await campaign.run(0, '--pilot', '1');
  const spanMs = performance.now() - startedAt;

  const moments = Array.from({ length: MOST_KILLS }, () =>
    Math.round(Math.random() * spanMs * 0.6),
  );
  t.diagnostic(`killed after ${moments.join(', ')} ms`);
  for (const ms of moments) {
    const { child, done } = project.start(['campaign', file]);
    // The moment is the input of this test, and nothing depends on what has happened by then.
    await Promise.race([sleep(ms), done]);
    child.kill('SIGKILL');
    await done.catch(() => {});
  }
  assert.equal((await campaign.run(0)).ended, 'done');
  assert.equal(new Set(campaign.subjects()).size, 6);
  assert.equal(campaign.subjects().length, 6);
  assert.equal(campaign.starts().length, 7, campaign.starts().join());
  assert.equal(project.ledger().length, 7);
  await untilNoSupervisor(project);
});

test('two calls at once are one campaign', async (t) => {
  const campaign = await campaignProject(t, todos(2));
  const replies = await Promise.all([campaign.run(0), campaign.run(0)]);
  assert.deepEqual(replies[0].rounds, replies[1].rounds);
  assert.equal(campaign.starts().filter((job) => job.startsWith('src')).length, 2);
  assert.equal(campaign.project.ledger().filter(({ kind }) => kind === 'train').length, 1);
});

test('list, kill and wait see a detached campaign', async (t) => {
  const campaign = await campaignProject(t, todos(2));
  const forks = holdForks(campaign);
  assert.equal((await campaign.run(0, '--detach')).ended, null);
  await forks.untilHeld();
  assert.equal((await campaign.inRun(0, 'list')).campaign.status, 'running');
  await campaign.inRun(3, 'wait', '--timeout-s', '0');
  await campaign.inRun(0, 'kill', '--all');
  assert.equal((await campaign.inRun(4, 'wait')).campaign.status, 'killed');
  assert.deepEqual(campaign.subjects(), []);

  forks.release();
  await campaign.run(0, '--detach');
  assert.equal((await campaign.inRun(0, 'wait', '--all')).campaign.status, 'done');
  assert.equal(campaign.subjects().length, 2);
});

test('a detached campaign outlives the death of its process, and leaves none behind', async (t) => {
  const campaign = await campaignProject(t, todos(2));
  const forks = holdForks(campaign);
  await campaign.run(0, '--detach');
  await forks.untilHeld();
  const state = join(campaign.project.runDir, 'campaign/state.json');
  const pids = () => {
    const { driver, keeper } = JSON.parse(readFileSync(state, 'utf8'));
    return [driver, keeper?.owner].map((owner) => Number.parseInt(owner, 10));
  };
  const [first] = pids();
  await killAlone(first);
  assert.equal((await campaign.inRun(0, 'list')).campaign.status, 'running');
  await until(() => pids()[0] !== first);
  const successors = pids();

  forks.release();
  assert.equal((await campaign.inRun(0, 'wait', '--all')).campaign.status, 'done');
  const paid = campaign.project.ledger().filter(({ kind }) => kind === 'fork');
  assert.deepEqual([campaign.subjects().length, paid.length], [2, 2]);
  await until(() => !successors.some(isAlive));
});
