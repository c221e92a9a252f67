import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parse } from 'csv-parse/sync';
import { ResultRowSchema } from '../../commands/results/row.ts';
import { costReport } from '../../commands/views/cost-report.ts';
import { exportElements, exportForks } from '../../frontends/cli/export/results.ts';
import { exportUsage as usageLines } from '../../frontends/cli/export/usage.ts';

const exportUsage = (...args) => usageLines(...args).join('\n');

function reportOf(models, by = 'model') {
  const entry = {
    job: 'a.1',
    kind: 'fork',
    cost_usd: 1e-7,
    saved_usd: 0,
    ended_at: '2026-01-31T09:00',
  };
  const entries = models.map((model) => ({ ...entry, model }));
  return { ...costReport(entries, by), by, saved_note: '', running_usd: 0, budget_usd: null };
}

const csvOf = (...args) => parse(exportUsage(reportOf(...args), 'csv'), { columns: true });

test('CSV cells stay text in a spreadsheet', () => {
  const formulas = ['=1+1', '+1', '-1', '@SUM(A1)', ' =1', '\t=1', '=HYPERLINK("a","b")'];
  const values = ['1e3', '1e-3', '1.10', '007', 'TRUE', '1-2', 'sept2', '1-mar'];
  const misread = [...formulas, ...values];
  assert.deepEqual(
    csvOf(misread).map(({ model }) => model),
    misread.map((text) => `'${text}`),
  );

  const harmless = ['2fa', 'market1', 'a,b', 'a"b', 'a\nb', 'a;=1'];
  assert.deepEqual(
    csvOf(harmless).map(({ model }) => model),
    harmless,
  );
  assert.equal(csvOf(['\u001b[0m=1'])[0].model, "'=1");
});

test('CSV figures and days stay figures and days, and unknown is empty', () => {
  assert.equal(csvOf([null])[0].model, '');
  const [row] = csvOf(['m'], 'day');
  assert.deepEqual([row.day, row.jobs, row.cost_usd], ['2026-01-31', '1', '0.0000001']);
});

test('Markdown cells cannot leave their cell or become markup', () => {
  const lines = exportUsage(reportOf(['a|b\n<i>[x](y)']), 'markdown').split('\n');
  assert.match(lines[0], /^\| model \| jobs \| cost_usd \|/);
  assert.ok(lines[2].startsWith('| a\\|b \\<i\\>\\[x\\](y) | 1 |'), lines[2]);
  assert.match(lines.at(-1), /^Total: 0\.0000 USD/);
});

function aRow(changes) {
  const empty = Object.keys(ResultRowSchema.entries).map((key) => [key, null]);
  const unset = {
    reports: undefined,
    attempt_of: undefined,
    files_omitted: undefined,
    truncated: undefined,
  };
  const known = { name: 'a', job: 'a.1', status: 'ok', title: 'Do it', cost_usd: 0.5 };
  return { ...Object.fromEntries(empty), ...unset, ...known, ...changes };
}

const forksAs = (format, ...rows) => [...exportForks(() => rows.map(aRow), format)].join('\n');

test('a CSV of results has a column for every field of a task, and no formula', () => {
  const first = { answer: '=1+1', task: { '=a': '@b' }, output: { n: 1 }, merged: false };
  const [one, two] = parse(forksAs('csv', first, { task: { size: -1e-9 } }), { columns: true });
  assert.deepEqual(
    [one.answer, one['task_=a'], one.output, one.merged, one.task_size, two.task_size],
    ["'=1+1", "'@b", '{"n":1}', 'false', '', '-0.000000001'],
  );
  const elements = [{ fork: 'a', '=x': '＝1', constructor: 1e30 }, { fork: 'b' }];
  assert.deepEqual(
    [...exportElements(() => elements, 'csv')],
    ["fork,'=x,constructor", `a,'＝1,1${'0'.repeat(30)}`, 'b,,'],
  );
});

test("a pull request's text has totals, a table and reports that stay text", () => {
  const work = { files_changed: ['a.ts'], insertions: 2, deletions: 1 };
  const merged = { ...work, merged: true, landing: 'merged', title: 'Convert a|b.js' };
  const answer = '# Done\n\n- Fixes #12, @team\n![x](http://h/i.png) <img>\n---';
  const failed = { name: 'b', status: 'failed', reason: 'no_result' };
  assert.equal(
    forksAs('markdown', { ...merged, answer }, failed),
    `2 forks: 1 merged, 1 failed. Cost: 1.00 USD.

| Fork | Task | Status | Files | Lines | Work | Cost (USD) |
| --- | --- | --- | --- | --- | --- | --- |
| a | Convert a\\|b.js | ok | 1 | +2 −1 | merged | 0.5000 |
| b | Do it | failed (no_result) |  |  |  | 0.5000 |

### Convert a\\|b.js

> \\# Done
>
> - Fixes #&#8203;12, @&#8203;team
> \\!\\[x\\](http://h/i.png) \\<img\\>
> \\---`,
  );
});
