// The forks in Markdown: totals, a table, and each one's report.

import * as v from 'valibot';
import type { ResultRow } from '../../../commands/results/row.ts';
import { clip, plural } from '../../../system/text.ts';
import { markdownHeader, markdownLine, markdownQuote, markdownText } from './cells.ts';

const ReviewedSchema = v.object({ review: v.object({ approve: v.boolean(), reason: v.string() }) });

type Column = [title: string, cell: (row: ResultRow) => unknown];

const COLUMNS: Column[] = [
  ['Fork', ({ name }) => name],
  ['Task', ({ title }) => title],
  ['Status', ({ status, reason }) => (reason ? `${status} (${reason})` : status)],
  ['Check', ({ check }) => check && (check.ok ? 'passed' : 'failed')],
  ['Files', ({ files_changed: files }) => files?.length],
  [
    'Lines',
    ({ insertions, deletions }) => (insertions !== null ? `+${insertions} −${deletions}` : null),
  ],
  ['Work', ({ landing }) => landing],
  ['Cost (USD)', ({ cost_usd: usd }) => usd?.toFixed(4) ?? 'unknown'],
];

export function* reportText(rows: () => Iterable<ResultRow>): Generator<string> {
  const { summary, columns } = survey(rows());
  yield summary;
  if (columns.length === 0) return;

  yield* tableOf(rows(), columns);
  for (const row of rows()) {
    const section = sectionOf(row);
    if (section !== null) yield section;
  }
}

export function* tableOf(rows: Iterable<ResultRow>, columns: Column[]): Generator<string> {
  yield `\n${markdownHeader(columns.map(([title]) => title))}`;
  for (const row of rows) yield markdownLine(columns.map(([, cell]) => cell(row)));
}

/** Null if there is nothing to quote. Each report is cut to `maxLength` before it is escaped. */
export function sectionOf(row: ResultRow, maxLength = Number.POSITIVE_INFINITY): string | null {
  const answers = row.reports?.length ? row.reports : [row.answer ?? ''];
  const review = reviewOf(row);
  const verdict = review && `Review: ${review.approve ? 'approved' : 'rejected'}. ${review.reason}`;
  const quotes = [...answers, verdict ?? '']
    .filter((text) => text.trim())
    .map((text) => markdownQuote(clip(text, maxLength)));
  if (quotes.length === 0) return null;
  const title = row.attempt_of === undefined ? row.title : `${row.name}: ${row.title}`;
  return `\n### ${markdownText(title)}${remarkOn(row)}\n\n${quotes.join('\n\n')}`;
}

function reviewOf(row: ResultRow) {
  return v.is(ReviewedSchema, row) ? row.review : null;
}

/** A report must not pass for that of work which is in the pull request. */
function remarkOn({ status, landing }: ResultRow): string {
  if (status !== 'ok') return ` (${status})`;
  return landing === 'superseded' || landing === 'discarded' ? ` (${landing})` : '';
}

/** The totals, and the columns that have something in them. */
export function survey(rows: Iterable<ResultRow>) {
  const filled = new Set<string>();
  const counts = new Map<string, number>();
  let forks = 0;
  let costUsd: number | null = 0;
  for (const row of rows) {
    forks++;
    const state = row.merged ? 'merged' : row.status;
    counts.set(state, (counts.get(state) ?? 0) + 1);
    costUsd = costUsd === null || row.cost_usd === null ? null : costUsd + row.cost_usd;
    for (const [title, cell] of COLUMNS) if ((cell(row) ?? null) !== null) filled.add(title);
  }
  const states = [...counts].map(([state, count]) => `${count} ${state}`).join(', ');
  const cost = costUsd === null ? 'unknown' : `${costUsd.toFixed(2)} USD`;
  return {
    summary: forks === 0 ? 'No forks.' : `${plural(forks, 'fork')}: ${states}. Cost: ${cost}.`,
    columns: COLUMNS.filter(([title]) => filled.has(title)),
  };
}
