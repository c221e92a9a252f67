import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../../../simulator/model/script.ts';
import { ageBase, endings, gated, untilNoSupervisor, untilResponding } from '../../support/jobs.ts';
import { createProject, filler, trainedProject } from '../../support/project.ts';
import { until } from '../../support/until.ts';

const BASE_WRITE_TOKENS = 25_000;

/** What is booked and billed while `work` runs. */
async function during(project, work) {
  const [lines, charges] = [project.ledger().length, project.world.charges.length];
  await work();
  const booked = project.ledger().slice(lines);
  return {
    kinds: booked.map(({ kind, verdict }) => `${kind} ${verdict}`),
    baseWrites: project.world.charges
      .slice(charges)
      .filter((charge) => charge.writtenTokens > BASE_WRITE_TOKENS).length,
  };
}

async function forkAtOnce(project, count) {
  const fork = () => project.ok('fork', 'api', '--prompt', 'Go.');
  await Promise.all(Array.from({ length: count }, fork));
}

test('through pings, expiry, eviction and misses, the base is written once', async (t) => {
  const project = await trainedProject(t);
  const state = async () => (await project.ok('list')).bases[0].state;
  // Without it, the first of several requests would fill the cache before the others arrive.
  project.world.latencyMs = 300;

  // A ping skips a warm or cold base, and refreshes an expiring one.
  assert.match((await project.ok('ping')).pings[0].reason, /still warm/);
  for (let round = 0; round < 2; round++) {
    ageBase(project, 2800);
    assert.equal(await state(), 'expiring');
    const { pings, jobs } = await project.ok('ping', 'api');
    assert.deepEqual(
      [pings[0].action, jobs[0].cache.verdict, await state()],
      ['ping', 'hit', 'warm'],
    );
  }
  ageBase(project, 2800);
  const { results } = await project.ok('fork', 'api', 'old', '--prompt', 'Go.', '--wait');
  assert.equal(results[0].cache.verdict, 'hit', 'pings kept it for over twice its TTL');
  ageBase(project, 3700);
  assert.match((await project.ok('ping')).pings[0].reason, /cold/);

  // A continue does not warm the base.
  await project.ok('continue', 'old', '--prompt', 'Go on.', '--wait');
  assert.equal(await state(), 'cold');

  // Forks of an expired base, from many commands, revive it once.
  const expired = await during(project, () =>
    forkAtOnce(project, 4).then(() => project.ok('wait')),
  );
  assert.deepEqual(expired, {
    kinds: ['revive miss', ...Array(4).fill('fork hit')],
    baseWrites: 1,
  });
  assert.equal((await project.show('api')).job, 'api.1', 'a bare name passes over upkeep');

  // After a silent eviction one fork goes first, and the base is revived for the rest.
  ageBase(project, 40);
  project.world.evictCache();
  project.world.latencyMs = 3000;
  const seen = await during(project, async () => {
    await project.ok('fork', 'api', 'probe', '--prompt', 'Go.');
    await until(() => project.record('probe.1', 'start'));
    await forkAtOnce(project, 3);
    project.world.latencyMs = 300;
    await project.ok('wait');
  });
  assert.deepEqual(seen.kinds.toSorted(), [
    ...Array(3).fill('fork hit'),
    'fork miss',
    'revive miss',
  ]);
  assert.equal(seen.baseWrites, 2);

  // Forks that miss after a revival hold the queue, until resume accepts the cost.
  ageBase(project, 3700);
  project.world.caching = false;
  const held = await during(project, async () => {
    await forkAtOnce(project, 3);
    const { attention, queued } = await project.exits(4, ['wait']);
    assert.deepEqual([attention[0].kind, queued], ['cache_misses', 2]);
    assert.match(attention[0].message, /claude 2\.1\.358, model claude-sonnet-5-6/);
  });
  assert.deepEqual(held.kinds, ['revive miss', 'fork miss']);
  const resumed = await during(project, () => project.ok('resume').then(() => project.ok('wait')));
  assert.deepEqual(resumed.kinds, ['fork miss', 'fork miss']);

  // `usage` has every dollar, and takes upkeep off what was saved.
  const usage = await project.ok('usage');
  assert.ok(Math.abs(usage.total_usd / project.world.billedUsd() - 1) < 0.001);
  const hits = project.ledger().filter(({ kind, verdict }) => kind === 'fork' && verdict === 'hit');
  const readTokens = hits.reduce((sum, line) => sum + line.usage.cache_read_tokens, 0);
  const expected = (readTokens * (4 - 0.1)) / 1e6 - usage.by_kind.ping - usage.by_kind.revive;
  assert.ok(Math.abs(usage.saved_usd - expected) < 1e-6, `${usage.saved_usd} and ${expected}`);

  // `expire` kills its jobs and refuses new forks.
  await project.ok('fork', 'api', 'last', '--prompt', gated('never'));
  await untilResponding(project, 'last.1');
  assert.deepEqual(endings((await project.ok('expire', 'api')).jobs), ['last.1 killed expired']);
  await project.refuses('base_expired', ['fork', 'api', '--prompt', 'Go.']);
  assert.equal((await project.ok('ping', '--force')).pings[0].action, 'skipped');
});

test('a long closing reply is sealed before train --wait returns', async (t) => {
  const project = await createProject(t);
  const prompt = filler(30_000) + scripted({ fillerTokens: 4000 });
  const { results } = await project.ok('train', 'api', '--prompt', prompt, '--wait');
  assert.deepEqual(endings(results), ['api.1 ok']);
  assert.deepEqual(
    project.ledger().map(({ kind }) => kind),
    ['train', 'seal'],
  );
  await project.ok('fork', 'api', 'a', '--prompt', 'Go.', '--wait');
  assert.ok((await project.show('a')).cache.written_tokens < 200);
  assert.deepEqual((await project.ok('wait')).results, [], 'the success of upkeep is no result');
});

test('keeping warm', { concurrency: true }, async (t) => {
  const pings = (project) => project.ledger().filter(({ kind }) => kind === 'ping');
  const baseHitAt = ({ runDir }) =>
    JSON.parse(readFileSync(join(runDir, 'bases/api.json'), 'utf8')).warmth.hit_at;

  await Promise.all([
    t.test('pings while jobs wait for the base', async (t) => {
      const project = await createProject(t);
      await project.ok('init', '--max-parallel', '1');
      await project.ok('train', 'api', '--prompt', filler(30_000), '--wait');
      await project.ok('fork', 'api', 'slow', '--prompt', gated('slow'));
      await project.ok('fork', 'api', 'next', '--prompt', 'Go.');
      await until(() => baseHitAt(project));
      ageBase(project, 2800);
      await until(() => pings(project).length > 0);
      project.world.openGate('slow');
      assert.equal((await project.ok('wait', 'next')).results[0].cache.verdict, 'hit');
      assert.deepEqual(
        pings(project).map(({ verdict }) => verdict),
        ['hit'],
      );
    }),

    t.test('pings for --keep-warm-minutes, but not once the TTL has passed', async (t) => {
      const project = await trainedProject(t, '--keep-warm-minutes', '600');
      ageBase(project, 2800);
      await until(() => pings(project).length === 1);
      ageBase(project, 3700);
      await untilNoSupervisor(project);
      assert.equal(pings(project).length, 1);
      assert.ok((await project.ok('usage')).saved_usd < 0, 'with no fork, the ping was a loss');
    }),
  ]);
});
