import assert from 'node:assert/strict';
import { test } from 'node:test';
import { scripted } from '../simulator/model/script.ts';
import { createProject, filler } from './support/project.ts';

test('train, three forks, wait, continue and usage give three hits and the billed total', async (t) => {
  const project = await createProject(t, { 'big.txt': `${filler(20)}\n`.repeat(800) });
  const read = { name: 'Read', input: { file_path: `${project.repo}/big.txt` } };
  const training = await project.ok('train', 'api', '--prompt', scripted({ tools: [read] }));
  assert.deepEqual(training.jobs, [{ job: 'api.1', name: 'api', status: 'queued' }]);
  assert.equal(training.next, 'forks wait --all');
  for (const name of ['a', 'b', 'c']) {
    await project.ok('fork', 'api', name, '--prompt', scripted({ text: `I am ${name}` }));
  }

  const { results } = await project.ok('wait', '--all');
  assert.deepEqual(
    results.map(({ job, status, answer, cache }) => [job, status, answer, cache?.verdict]).sort(),
    [
      ['a.1', 'ok', 'I am a', 'hit'],
      ['api.1', 'ok', 'OK', undefined],
      ['b.1', 'ok', 'I am b', 'hit'],
      ['c.1', 'ok', 'I am c', 'hit'],
    ],
  );
  const continued = await project.ok(
    'continue',
    'a',
    '--prompt',
    scripted({ text: 'More' }),
    '--wait',
  );
  assert.equal(continued.results[0].job, 'a.2');
  assert.equal(continued.results[0].answer, 'More');

  const [base, first, second] = await Promise.all(
    ['api', 'a.1', 'a'].map((job) => project.show(job)),
  );
  assert.equal(second.session_id, first.session_id);
  assert.notEqual(first.session_id, base.session_id);
  assert.deepEqual([base.turns, first.turns, second.turns], [2, 1, 1]);
  assert.equal(first.head_at_launch, project.git('rev-parse', 'HEAD'));
  assert.ok(first.cache.base_tokens > 20_000);
  const charge = project.world.charges.find(({ prompt }) => prompt.includes('I am a'));
  assert.ok(
    Math.abs(first.cost_usd - charge.costUsd) < 1e-7,
    'a fork is booked its own call alone',
  );

  const usage = await project.ok('usage');
  assert.deepEqual(usage.cache, { hit: 3, partial: 0, miss: 0 });
  assert.ok(Math.abs(usage.total_usd / project.world.billedUsd() - 1) < 0.001);
  assert.equal(usage.estimated_usd, 0);
  assert.equal(project.git('status', '--porcelain'), '');
});
