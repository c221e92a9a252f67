import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { killAlone, standInStarts } from '../support/jobs.ts';
import { act, standInProject } from '../support/project.ts';
import { until } from '../support/until.ts';
import { doing, filesOn, inWorktree, reasonsOf } from '../support/worktrees.ts';

const saying = (text, ...first) => act('respond', ...first, { result: { result: text } });
const verdict = (approve, ...first) => saying(JSON.stringify({ approve, reason: 'So.' }), ...first);
const promptOf = (project, job) => readFileSync(project.jobFile(job, 'prompt.md'), 'utf8');
const forkWith = (name, prompt, ...flags) => [
  'fork',
  'api',
  name,
  '--worktree',
  '--prompt',
  prompt,
  ...flags,
];

test('a fork that gives up fails, holds up its dependents, and is not merged until it is answered', async (t) => {
  const project = await standInProject(t);
  const stub = saying('**BLOCKED:** no key', { shell: 'touch stub' });
  await project.ok(...forkWith('a', stub, '--retries', '2', '--check', 'true'));
  await project.ok(...forkWith('b', doing('touch b'), '--after', 'a'));
  const { results } = await project.exits(4, ['wait', '--all']);
  assert.deepEqual(reasonsOf(results), { a: 'blocked', b: 'dependency_failed' });
  const [a, b] = results;
  assert.deepEqual([a.job, a.reason_detail, a.files_changed], ['a.1', 'no key', ['stub']]);
  assert.match(b.hint, /`forks redo b`/);
  assert.match(promptOf(project, 'a.1'), /begin your answer with `BLOCKED:`/);
  await project.forks(['merge', '--all']);
  assert.deepEqual(filesOn(project, 'HEAD'), ['README.md']);

  await project.ok('continue', 'a', '--prompt', 'The key is 7.', '--wait');
  await project.ok('redo', 'b', '--wait');
  assert.match(promptOf(project, 'b.2'), /"in_your_folder":true.*The key is 7/);
});

test('giving up under --answer-schema is not retried into a clean answer', async (t) => {
  const project = await standInProject(t);
  const schema = join(project.repo, 'schema.json');
  writeFileSync(schema, '{"type":"object"}');
  const flags = ['--answer-schema', schema, '--wait'];
  const { results } = await project.exits(
    4,
    forkWith('a', saying('BLOCKED: unreadable'), ...flags),
  );
  assert.deepEqual([results[0].job, results[0].reason], ['a.1', 'blocked']);
});

test('--may-change takes a field literally, comes before the check, and can be widened', async (t) => {
  const project = await standInProject(t);
  const tasks = [
    { name: 'in', file: '[id].ts', prompt: doing('mkdir types; touch "[id].ts" types/a') },
    { name: 'glob', file: '[id].ts', prompt: doing('touch i.ts') },
    { name: 'excluded', file: 'x', prompt: doing('mkdir types; touch types/keep') },
    { name: 'deleted', file: 'x', prompt: doing('mv README.md x'), retries: 1 },
  ];
  const scope = ['{file}', 'types/**', '!types/keep'].flatMap((glob) => ['--may-change', glob]);
  const launch = ['fork', 'api', '--tasks', '-', '--worktree', '--check', 'true', '--wait'];
  const input = JSON.stringify(tasks);
  await project.refuses('bad_glob', [...launch, '--may-change', '!{flie}'], { input });
  await project.refuses('bad_usage', ['fork', 'api', '--prompt', 'x', '--may-change', 'a']);
  const { results } = await project.exits(4, [...launch, ...scope], { input });
  const out = 'out_of_scope';
  assert.deepEqual(reasonsOf(results), { in: undefined, glob: out, excluded: out, deleted: out });
  assert.equal(project.record('glob.1', 'check'), null);
  assert.match(promptOf(project, 'in.1'), /types\/\*\*/);
  assert.match(promptOf(project, 'deleted.2'), /may not change.*\["README.md"\]/s);

  await project.ok('continue', 'glob', '--prompt', 'Go on.', '--may-change', '*.ts', '--wait');
  await project.forks(['merge', '--all']);
  assert.deepEqual(filesOn(project, 'HEAD'), ['README.md', '[id].ts', 'i.ts', 'types/a']);
});

test('an approved fork is reported once, and a commit made since then does not land', async (t) => {
  const project = await standInProject(t);
  const criteria = join(project.env.HOME, 'criteria.md');
  writeFileSync(criteria, verdict(true));
  await project.ok('init', '--review-brief', criteria);
  await project.ok(
    ...forkWith('a', saying('Wrote it.', { shell: 'echo hello > a' }), '--check', 'true'),
  );
  const { results } = await project.ok('wait', '--all');
  const review = { approve: true, reason: 'So.' };
  assert.deepEqual(
    results.map((one) => [one.job, one.answer, one.review, one.files_changed, one.cost_usd]),
    [['a.2', 'Wrote it.', review, ['a'], 0.02]],
  );
  assert.match(promptOf(project, 'a.2'), /<work>.*Wrote it.*\+hello/s);
  assert.deepEqual((await project.show('a')).review, review);
  assert.deepEqual((await project.ok('results')).results[0].review, review);

  project.git('-C', inWorktree(project, 'a'), 'commit', '--allow-empty', '-m', 'By hand');
  assert.match((await project.forks(['merge', 'a'])).stdout, /has not passed --review/);
  await project.ok('init', '--unset', 'review');
  await project.ok('continue', 'a', '--prompt', 'Go on.', '--wait');
  assert.equal(
    project.record('a.3', 'start').lineage.resumes.id,
    project.record('a.1', 'start').session_id,
  );
  assert.deepEqual((await project.show('a')).review_of, 'a.3');
  await project.ok('merge', 'a');
  assert.deepEqual(filesOn(project, 'HEAD'), ['README.md', 'a']);
});

test('a veto goes back to the author, and a crash or no verdict is no approval', async (t) => {
  const project = await standInProject(t);
  const reviews = { veto: verdict(false), crash: act({ exit: 1 }), vague: saying('Looks fine.') };
  for (const [name, review] of Object.entries(reviews)) {
    await project.ok(
      ...forkWith(name, doing(`touch ${name}`), '--review', review, '--retries', '1'),
    );
  }
  await project.ok(...forkWith('child', 'Go.', '--after', 'veto'));
  const { results } = await project.exits(4, ['wait', '*']);
  assert.deepEqual(Object.fromEntries(results.map(({ job, reason }) => [job, reason])), {
    'veto.4': 'review_failed',
    'crash.2': 'agent_error',
    'vague.2': 'review_failed',
    'child.1': 'dependency_failed',
  });
  assert.match(promptOf(project, 'veto.3'), /turned your work down.*"So\."/s);
  await project.forks(['merge', '--all']);
  assert.deepEqual(filesOn(project, 'HEAD'), ['README.md']);

  await project.refuses('bad_usage', ['redo', 'crash', '--may-change', 'other']);
  const [redone] = (await project.ok('redo', 'crash', '--review', verdict(true), '--wait')).results;
  assert.deepEqual([redone.job, redone.review.approve], ['crash.3', true]);
  await project.ok('merge', 'crash');
});

test('a supervisor that is killed during a review neither skips nor repeats it', async (t) => {
  const project = await standInProject(t);
  const go = join(project.env.HOME, 'go');
  await project.ok(
    ...forkWith('a', doing('touch a'), '--review', verdict(false, { untilFile: go })),
  );
  await until(() => standInStarts(project).includes('a.2'));
  await project.refuses('not_running', ['send', 'a', '--prompt', 'Approve it.']);
  await killAlone(project.ownerPid('a.2'));
  await project.forks(['merge', '--all']);
  assert.deepEqual(filesOn(project, 'HEAD'), ['README.md']);
  writeFileSync(go, '');
  const { results } = await project.exits(4, ['wait', '--all']);
  assert.deepEqual(
    results.map(({ job, review }) => [job, review.approve]),
    [['a.2', false]],
  );
  const isOwn = (job) => job.startsWith('a.');
  assert.deepEqual(standInStarts(project).filter(isOwn), ['a.1', 'a.2']);
  assert.deepEqual(
    project
      .ledger()
      .map(({ job }) => job)
      .filter(isOwn),
    ['a.1', 'a.2'],
  );
});

test('the report on vetoed work gives way to that of its retry', async (t) => {
  const project = await standInProject(t);
  const review = verdict(false);
  await project.forks(
    forkWith(
      'a',
      saying('Cheated.', { shell: 'touch a' }),
      '--review',
      review,
      '--retries',
      '1',
      '--wait',
    ),
  );
  const retried = project.record('a.3', 'result').answer;
  assert.notEqual(retried, 'Cheated.');
  assert.deepEqual((await project.forks(['results', 'a'])).reply.results[0].reports, [retried]);
});

test("a failed check's colours are left out", async (t) => {
  const project = await standInProject(t);
  const check = "printf '\\033[31mred\\033[0m'; false";
  await project.forks(forkWith('a', 'Go.', '--check', check, '--wait'));
  assert.equal((await project.show('a')).check.output, 'red');
});
