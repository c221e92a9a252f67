import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { elementsOf } from '../../../commands/results/each.ts';
import { readTaskList } from '../../../commands/tasks/list.ts';
import { exportElements } from '../../../frontends/cli/export/results.ts';
import { GivenSettingsSchema } from '../../../registry/settings.ts';

const aFork = (name, output, rest = {}) => ({ name, status: 'ok', task: null, output, ...rest });

function rowsOf(findings, task = null) {
  return [...elementsOf(() => [aFork('au', { findings }, { task })], 'findings').rows()];
}

async function tasksFrom(rows, template) {
  const text = [...exportElements(() => rows, 'jsonl')].join('\n');
  const context = { cwd: '/', env: {}, stdin: [Buffer.from(`${text}\n`)] };
  return (await readTaskList({ source: '-', template }, context)).tasks;
}

test('a row has the fork, the element and the task, and nothing is lost to a clash', () => {
  const cases = [
    [{ title: 'a' }, { file: 'x' }, { title: 'a', file: 'x' }],
    [{ line: 3 }, { line: 'x.js' }, { line: 3, task_line: 'x.js' }],
    [
      { check: 'c', Name: 'n', setpu: 's' },
      null,
      { output_check: 'c', output_Name: 'n', output_setpu: 's' },
    ],
    [
      { model: 'm', fork: 'f', tasks: [] },
      null,
      { output_model: 'm', output_fork: 'f', output_tasks: [] },
    ],
    [{ check: 1, output_check: 2 }, null, { output_check_2: 1, output_check: 2 }],
    [{ file_name: 1, fileName: 2 }, null, { file_name: 1, output_fileName: 2 }],
    [{ a: 1 }, { fork: 'earlier', model: 'm' }, { a: 1, task_fork: 'earlier', task_model: 'm' }],
    [{ id: 1e21, text: ['a\0b'] }, null, { id: '1e+21', text: ['a\uFFFDb'] }],
    ['only text', { line: 'x.js' }, { value: 'only text', line: 'x.js' }],
  ];
  for (const [element, task, expected] of cases) {
    assert.deepEqual(rowsOf([element], task), [{ fork: 'au', ...expected }]);
  }
});

test('a field means the same in every row', () => {
  assert.deepEqual(rowsOf([{ line: 3 }, {}], { line: 'x.js' }), [
    { fork: 'au', line: 3, task_line: 'x.js' },
    { fork: 'au', task_line: 'x.js' },
  ]);
});

test('a clash with a field of the task is warned of', () => {
  const fork = aFork('a', { findings: [{ line: 3 }] }, { task: { line: 'x.js', owner: 'b' } });
  assert.deepEqual(elementsOf(() => [fork], 'findings').warnings, [
    `The task's "line" is "task_line" in these rows, since the elements have a "line" too.`,
  ]);
});

test('a fork without the array is named, and a field that none has is an error', () => {
  const forks = [aFork('a', { findings: [] }), aFork('b', null, { status: 'failed' })];
  const { count, warnings } = elementsOf(() => forks, 'findings');
  assert.deepEqual([count, warnings], [0, ['No rows for 1 fork without "findings": b (failed).']]);
  assert.throws(() => elementsOf(() => forks, 'finding'), {
    code: 'not_found',
    hint: /"findings"/,
  });
  assert.equal(elementsOf(() => [aFork('a', [1, 2])], '.').count, 2);
});

test('whatever a model wrote, its rows are tasks with no setting of their own', async () => {
  const words = [...Object.keys(GivenSettingsSchema.entries), 'name', 'prompt', 'brief', 'after'];
  const label = fc.oneof(
    fc.constantFrom(...words, ...words.map((word) => word.toUpperCase().replace('_', ' '))),
    fc.constantFrom(
      'tasks',
      'Tasks',
      'image',
      'fork',
      'output_check',
      'task_fork',
      '__proto__',
      '',
    ),
    fc.constantFrom('ok', 'error', 'chek', 'ｃｈｅｃｋ', 'che\u200bck', 'Title', 'ti-tle'),
    fc.string({ unit: 'binary', maxLength: 6 }),
  );
  const fields = fc.array(fc.tuple(label, fc.jsonValue({ maxDepth: 2 })), { maxLength: 6 });
  const finding = fc
    .tuple(fc.string({ unit: 'binary' }), fields)
    .map(([title, rest]) => Object.fromEntries([['title', `A${title}\0`], ...rest]));
  const findings = fc.array(finding, { minLength: 1, maxLength: 3 });

  const property = fc.asyncProperty(findings, fields, async (found, task) => {
    const tasks = await tasksFrom(rowsOf(found, Object.fromEntries(task)), 'Fix: {title}');
    assert.deepEqual(
      tasks.map(({ prompt, settings, after, images }) => [prompt, settings, after, images]),
      found.map(({ title }) => [`Fix: ${title.replaceAll('\0', '\uFFFD')}`, {}, [], []]),
    );
  });
  await fc.assert(property, { numRuns: 500 });
});
