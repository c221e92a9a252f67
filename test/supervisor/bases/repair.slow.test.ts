// The base is still paid for once when its upkeep goes wrong.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { scripted } from '../../../simulator/model/script.ts';
import { ageBase, gated, untilResponding } from '../../support/jobs.ts';
import { filler, trainedProject } from '../../support/project.ts';

/** An overload would hold the whole queue, and the revival would not count as failed. */
const REJECTED = { status: 400, type: 'invalid_request_error', message: 'Rejected.' };

async function repairable(t) {
  const project = await trainedProject(t);
  const { world } = project;
  project.env.CLAUDE_CODE_MAX_RETRIES = '0';
  let batches = 0;
  const batch = async (size, base = 'api') => {
    const before = project.ledger().length;
    const input = Array.from({ length: size }, (_, index) => `Task ${batches++} ${index}`).join(
      '\n',
    );
    const { reply } = await project.forks(['fork', base, '--tasks', '-', '--wait'], { input });
    const booked = project.ledger().slice(before);
    return { ...reply, booked: booked.map(({ kind, verdict }) => `${kind} ${verdict}`) };
  };
  const failRevivals = (count) => {
    // By prompt, which names the job, since the agent repeats a rejected request.
    const failing = new Set();
    world.script = ({ prompt }) => {
      if (prompt.startsWith('Upkeep') && failing.size < count) failing.add(prompt);
      return failing.has(prompt) ? { error: REJECTED } : undefined;
    };
  };

  return { project, world, batch, failRevivals };
}

test('a failed revival is tried again once a fork has got through', async (t) => {
  const { project, batch, failRevivals } = await repairable(t);
  ageBase(project, 3700);
  failRevivals(1);
  assert.deepEqual((await batch(3)).booked, [
    'revive null',
    'fork miss',
    'revive miss',
    'fork hit',
    'fork hit',
  ]);
  await project.ok('wait');
});

test('a second failure holds the queue, and accepting the cost does not last for ever', async (t) => {
  const { project, batch, failRevivals } = await repairable(t);
  ageBase(project, 3700);
  failRevivals(2);
  const { attention, queued } = await batch(3);
  assert.deepEqual([attention[0].kind, queued], ['cache_misses', 1]);
  await project.ok('resume');
  await project.forks(['wait']);

  ageBase(project, 3700);
  assert.deepEqual((await batch(2)).booked, ['revive miss', 'fork hit', 'fork hit']);
});

test('an earlier revival does not stand in for the probe of a later batch', async (t) => {
  const { project, world, batch } = await repairable(t);
  await project.ok('ping', '--force');
  ageBase(project, 3700);
  await project.ok('ping', '--force');
  ageBase(project, 1800);
  world.evictCache();
  assert.deepEqual((await batch(2)).booked, ['revive miss', 'fork hit', 'fork hit']);
});

test('the booking of an old hit does not undo a newer miss', async (t) => {
  const { project, world, batch } = await repairable(t);
  await project.ok('fork', 'api', 'long', '--prompt', gated('long'));
  await untilResponding(project, 'long.1');
  world.evictCache();
  assert.deepEqual((await batch(1)).booked, ['fork miss']);
  world.openGate('long');
  await project.ok('wait', 'long');
  assert.equal((await project.ok('list')).bases[0].state, 'cold');
});

test('a fork that finds only part of its base has it revived', async (t) => {
  const { project, world, batch } = await repairable(t);
  await project.ok('ping', '--force');
  const shared = new Set(world.cache.keys());
  await project.ok(
    'train',
    'top',
    '--from',
    'api',
    '--prompt',
    filler(25_000) + scripted({}),
    '--wait',
  );
  for (const key of world.cache.keys()) if (!shared.has(key)) world.cache.delete(key);
  assert.deepEqual((await batch(1, 'top')).booked, ['fork partial']);
  assert.deepEqual((await batch(1, 'top')).booked, ['revive partial', 'fork hit']);
});
