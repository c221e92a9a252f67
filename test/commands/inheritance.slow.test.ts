// What a fork's later jobs, and a task's row, are given.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { untilResponding } from '../support/jobs.ts';
import { act, standInProject } from '../support/project.ts';
import { doing, forkDoing, namesOf } from '../support/worktrees.ts';

const settingsOf = (project, job) => project.record(job, 'spec').settings;

test('a bare redo starts only failures, and --dry-run shows which', async (t) => {
  const project = await standInProject(t);
  await project.ok('fork', 'api', 'wrong', '--worktree', '--prompt', act('respond', 'hang'));
  await untilResponding(project, 'wrong.1');
  await project.ok('kill', '--all');
  await forkDoing(project, 'discarded', 'touch made', '--check', 'false');
  await project.exits(4, ['wait']);
  await project.ok('clean', '--discard-unmerged');
  await project.exits(4, [
    'fork',
    'api',
    'failed',
    '--prompt',
    'Go.',
    '--check',
    'false',
    '--wait',
  ]);

  const { tasks } = await project.ok('redo', '--dry-run');
  assert.deepEqual(tasks, [{ name: 'failed', repeats: 'failed.1', prompt: 'Go.' }]);
  assert.deepEqual(namesOf((await project.ok('redo')).jobs), ['failed']);
  assert.deepEqual(namesOf((await project.ok('redo', 'wrong', '--dry-run')).tasks), ['wrong']);
});

test('fork --redo and redo keep the same settings', async (t) => {
  const project = await standInProject(t);
  const task = ['fork', 'api', 'audit', '--prompt', 'Go.', '--wait'];
  const limits = ['--read-only', '--disallowed-tools', 'Read(x)', '--max-budget-usd', '2'];
  await project.exits(4, [...task, ...limits, '--check', 'false']);
  await project.exits(4, [...task, '--redo']);
  await project.exits(4, ['redo', '--wait']);
  for (const job of ['audit.2', 'audit.3']) {
    const { read_only, disallowed_tools, max_budget_usd, check } = settingsOf(project, job);
    assert.deepEqual(
      [read_only, disallowed_tools, max_budget_usd, check],
      [true, ['Read(x)'], 2, 'false'],
    );
  }
});

test("a redo has today's defaults, and the limits that init had set", async (t) => {
  const project = await standInProject(t, '--max-minutes', '5', '--read-only');
  await project.exits(4, ['fork', 'api', 'slow', '--prompt', 'Go.', '--check', 'false', '--wait']);
  await project.ok('init', '--max-minutes', '50', '--unset', 'read-only');
  await project.exits(4, ['redo', '--wait']);
  const { max_minutes, read_only } = settingsOf(project, 'slow.2');
  assert.deepEqual([max_minutes, read_only], [50, true]);
});

test('a mismatched answer earns a fork no retry for its later jobs', async (t) => {
  const project = await standInProject(t);
  const schema = join(project.root, 'schema.json');
  const script = act('respond', { result: { result: '1' } });
  writeFileSync(schema, '{"type": "number"}');
  mkdirSync(join(project.runDir, 'templates'));
  writeFileSync(join(project.runDir, 'templates/retry-answer.md'), `Again. ${script}`);
  await forkDoing(project, 'work', 'touch broken', '--answer-schema', schema, '--wait');
  await project.exits(4, ['merge', 'work', '--resolve', '--check', '! test -e broken']);
  assert.equal(project.record('work.3', 'result').reason, 'check_failed');
  assert.equal(project.record('work.4', 'spec'), null);
});

test("a task's row", async (t) => {
  const project = await standInProject(t);
  const fork = (rows, ...flags) => ['fork', 'api', '--tasks', JSON.stringify(rows), ...flags];

  await t.test('sets what a flag could set for one fork', async () => {
    writeFileSync(join(project.repo, 'schema.json'), '{"type": "number"}');
    const prompt = act('respond', { result: { result: '7' } });
    const rows = [
      {
        name: 'reader',
        prompt,
        read_only: true,
        answer_schema: 'schema.json',
        context: 'README.md',
      },
      { name: 'boxed', prompt: doing('true'), worktree: true, sandbox: 'yes', attempts: 2 },
    ];
    const { results } = await project.ok(...fork(rows, '--wait'));
    assert.deepEqual(namesOf(results).sort(), ['boxed-1', 'boxed-2', 'reader']);
    assert.equal(settingsOf(project, 'reader.1').read_only, true);
    assert.equal((await project.show('reader')).output, 7);
    assert.ok(project.record('reader.1', 'pack'));
    assert.equal((await project.show('boxed-2')).sandbox, true);
  });

  await t.test('cannot lift a sandbox or read-only', async () => {
    for (const [field, flag] of [
      ['sandbox', '--sandbox'],
      ['read_only', '--read-only'],
    ]) {
      const { message } = await project.refuses(
        'bad_tasks',
        fork([{ prompt: 'Go.', [field]: false }], flag),
      );
      assert.match(message, new RegExp(`cannot lift ${flag}`));
    }
  });

  await t.test(
    "keeps a column as data where the list uses it, whatever the column's name",
    async () => {
      const rows = [{ name: 'data', context: 'Some words', sandbox: 'staging' }];
      const check = 'test "$FORKS_TASK_SANDBOX" = staging';
      await project.ok(...fork(rows, '--prompt', 'Read: {context}', '--check', check, '--wait'));
      assert.equal((await project.show('data')).brief, 'Read: Some words');
    },
  );
});
