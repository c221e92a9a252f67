// The rows of `results` as lines. A table reads them twice, first for its columns, and keeps none.
import * as v from 'valibot';
import { type ResultRow, ResultRowSchema } from '../../../commands/results/row.ts';
import type { ExportFormat } from '../core/flags.ts';
import { spelledOut } from '../core/plain.ts';
import { csvLine, markdownHeader, markdownLine } from './cells.ts';
import { pullRequestText } from './pull-request.ts';
import { reportText } from './report.ts';

type Row = Record<string, unknown>;
type Rows<Item = Row> = () => Iterable<Item>;

export function exportElements(rows: Rows, format: ExportFormat): Iterable<string> {
  return format === 'jsonl' ? jsonLines(rows) : table(rows, ['fork'], format);
}

export function exportForks(rows: Rows, format: ExportFormat): Iterable<string> {
  if (format === 'jsonl') return jsonLines(rows);
  const forks = mapped(rows, (row) => v.parse(ResultRowSchema, row));
  if (format === 'markdown') return reportText(forks);
  if (format === 'pr') return [pullRequestText([...forks()])];
  return table(mapped(forks, flatRow), ['name'], format);
}

function jsonLines(rows: Rows): Iterable<string> {
  return mapped(rows, (row) => spelledOut(JSON.stringify(row)))();
}

function* table(rows: Rows, firstColumns: string[], format: ExportFormat) {
  const labels = new Set(firstColumns);
  for (const row of rows()) for (const label of Object.keys(row)) labels.add(label);
  const columns = [...labels];

  yield format === 'csv' ? csvLine(columns) : markdownHeader(columns);
  for (const row of rows()) {
    const cells = columns.map((label) => (Object.hasOwn(row, label) ? row[label] : null));
    yield format === 'csv' ? csvLine(cells) : markdownLine(cells);
  }
}

/** The task's fields come last, so that the others are in the same columns for every run. */
function flatRow({ task, truncated, reports, attempt_of, ...row }: ResultRow): Row {
  const taskFields = Object.entries(task ?? {}).map(([label, value]) => [`task_${label}`, value]);
  return {
    ...row,
    check: row.check && (row.check.ok ? 'passed' : 'failed'),
    files_changed: row.files_changed?.join('\n'),
    attempt_of,
    ...Object.fromEntries(taskFields),
  };
}

function mapped<From, To>(rows: Rows<From>, change: (row: From) => To): Rows<To> {
  return function* () {
    for (const row of rows()) yield change(row);
  };
}
