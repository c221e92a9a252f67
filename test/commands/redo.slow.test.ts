import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { withLock } from '../../registry/lock.ts';
import { markOpen } from '../../registry/open-sessions.ts';
import { Run } from '../../registry/run.ts';
import { endings } from '../support/jobs.ts';
import { act, standInProject } from '../support/project.ts';
import { doing } from '../support/worktrees.ts';

const FAIL = act('respond', { exit: 1 });

test('redo', async (t) => {
  const project = await standInProject(t);
  const fork = (name, prompt, ...flags) =>
    project.forks(['fork', 'api', name, '--prompt', prompt, '--wait', ...flags]);
  const briefOf = (job) => readFileSync(project.jobFile(job, 'brief.md'), 'utf8');

  await t.test('keeps all that was asked for, and its flags override the settings', async () => {
    const schema = join(project.home, 'schema.json');
    writeFileSync(schema, '{"type": "object"}');
    await fork('seen', FAIL);
    await fork('parent', 'Go.', '--check', 'false');
    const flags = ['--after', 'parent', '--with-results', 'seen', '--answer-schema', schema];
    const prompt = `Do {line} ${act('respond', { result: { result: '{}' } })}`;
    await fork(
      'kid',
      prompt,
      '--tasks',
      '["a"]',
      '--attempts',
      '2',
      '--max-minutes',
      '7',
      '--read-only',
      ...flags,
    );

    const { results } = await project.ok('redo', 'kid-*', 'parent', '--check', 'true', '--wait');
    assert.deepEqual(
      results.map(({ status }) => status),
      ['ok', 'ok', 'ok'],
    );
    const { name } = results.at(-1);
    const [first, second] = [1, 2].map((number) => project.record(`${name}.${number}`, 'spec'));
    const { job, created_at, warm_until_at_launch } = second;
    const settings = { ...first.settings, check: 'true', worktree: false, remote: false };
    const given = { ...first.given, check: 'true' };
    assert.deepEqual(second, { ...first, job, created_at, warm_until_at_launch, settings, given });
    const { fields, attempt_of, with_results } = first.cause;
    assert.ok(fields && attempt_of && with_results.length > 0 && given.answer_schema);
    assert.equal(briefOf(job), briefOf(first.job));
  });

  await t.test('--unchanged also takes what changed nothing', async () => {
    await fork('w-idle', 'Go.', '--worktree');
    await fork('w-busy', doing('echo a > a'), '--worktree');
    const { jobs, skipped } = await project.ok('redo', 'w-*');
    assert.deepEqual([jobs, endings(skipped)], [[], ['w-busy.1 ok', 'w-idle.1 ok']]);
    assert.deepEqual(endings((await project.ok('redo', 'w-*', '--unchanged')).jobs), [
      'w-idle.2 queued',
    ]);
    await project.ok('wait', 'w-*');
  });

  await t.test('repeats a failed follow-up, and not the work that was ok', async () => {
    await fork('good', 'Go.');
    await project.exits(4, ['continue', 'good', '--prompt', 'More.', '--check', 'false', '--wait']);
    await project.ok('redo', 'good', '--check', 'true', '--wait');
    assert.deepEqual(
      [project.record('good.3', 'spec').kind, briefOf('good.3')],
      ['continue', 'More.'],
    );
  });

  await t.test('refuses a base, and a pattern that matches nothing', async () => {
    await project.refuses('not_a_fork', ['redo', 'api']);
    await project.refuses('not_found', ['redo', 'none-*']);
  });
});

test('two redos start each failure once, and `list` sets the mended apart', async (t) => {
  const project = await standInProject(t);
  const go = join(project.home, 'go');
  const tasks = [
    { name: 'a', prompt: 'Go.', check: `test -e ${go}` },
    { name: 'b', prompt: 'Go.', check: 'false' },
    { name: 'c', prompt: 'Go.' },
  ];
  await project.exits(4, ['fork', 'api', '--tasks', JSON.stringify(tasks), '--wait']);
  const setup = ['--setup', `until test -e ${go}; do sleep 0.05; done`];
  const replies = await Promise.all([project.ok('redo', ...setup), project.ok('redo', ...setup)]);
  assert.deepEqual(endings(replies.flatMap(({ jobs }) => jobs)), ['a.2 queued', 'b.2 queued']);
  writeFileSync(go, '');
  await project.exits(4, ['wait']);

  const { counts, mended, jobs } = await project.ok('list');
  assert.deepEqual([counts.failed, mended], [2, 1]);
  assert.deepEqual(
    jobs.filter((job) => job.mended).map(({ job }) => job),
    ['a.1'],
  );
});

test('a bare redo passes over what it cannot or should not start, and says why', async (t) => {
  const project = await standInProject(t);
  const tasks = ['plain', 'damaged', 'opened'].map((name) => ({ name, prompt: FAIL }));
  await project.exits(4, ['fork', 'api', '--tasks', JSON.stringify(tasks), '--wait']);
  await project.exits(4, ['redo', 'damaged', '--wait']);
  await project.ok(
    'fork',
    'api',
    'audit',
    '--prompt',
    'Go.',
    '--worktree',
    '--read-only',
    '--wait',
  );
  writeFileSync(project.jobFile('damaged.1', 'spec.json'), '{');
  await withLock(new Run(project.runDir), (locked) => markOpen(locked, 'opened'));

  const { reply } = await project.forks(['redo', '--unchanged', '--wait']);
  assert.deepEqual(
    reply.results?.map(({ job }) => job),
    ['plain.2'],
  );
  assert.deepEqual(reply.warnings, [
    'Left out, as a record is damaged: damaged.',
    'Left out, as a person has it open: opened.',
  ]);
  await project.refuses('busy', ['redo', 'opened']);
  await project.refuses('record_damaged', ['redo', 'damaged']);
});

test('what a fork saved gives way to the flags of redo, as a default of init does', async (t) => {
  const project = await standInProject(t);
  const defaults = ['--copy', '.env', '--allow-host', 'example.com'];
  await project.ok('init', ...defaults, '--allowed-tools', 'Bash(make:*)');
  await project.forks(['fork', 'api', 'first', '--prompt', FAIL, '--wait']);
  await project.ok('fork', 'api', 'later', '--prompt', 'Go.', '--wait');
  await project.forks(['continue', 'later', '--prompt', FAIL, '--wait']);

  const { stdout } = await project.forks(['redo', '--read-only', '--wait']);
  for (const job of ['first.2', 'later.3']) {
    const settings = project.record(job, 'spec')?.settings;
    assert.deepEqual([settings?.read_only, settings?.allowed_tools], [true, []], stdout);
  }
});
