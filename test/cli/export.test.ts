import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parse } from 'csv-parse/sync';
import { costReport } from '../../commands/views/cost-report.ts';
import { exportUsage } from '../../frontends/cli/export.ts';

function reportOf(models, by = 'model') {
  const entry = {
    job: 'a.1',
    kind: 'fork',
    cost_usd: 1e-7,
    saved_usd: 0,
    ended_at: '2026-01-31T09:00',
  };
  const entries = models.map((model) => ({ ...entry, model }));
  return { ...costReport(entries, by), by, running_usd: 0, budget_usd: null };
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
