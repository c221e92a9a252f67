// The forks as the text of a pull request: totals, a table, and each one's report.

import type { ResultRow } from '../../../commands/results/row.ts';
import { plural } from '../../../system/text.ts';
import { markdownHeader, markdownLine, markdownQuote, markdownText } from './cells.ts';

const COLUMNS: [title: string, cell: (row: ResultRow) => unknown][] = [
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

export function* pullRequestText(rows: () => Iterable<ResultRow>): Generator<string> {
  const { summary, columns } = survey(rows());
  yield summary;
  if (columns.length === 0) return;

  yield `\n${markdownHeader(columns.map(([title]) => title))}`;
  for (const row of rows()) yield markdownLine(columns.map(([, cell]) => cell(row)));
  for (const row of rows()) {
    const answers = row.reports?.length ? row.reports : [row.answer ?? ''];
    const quotes = answers.filter((answer) => answer.trim()).map(markdownQuote);
    if (quotes.length === 0) continue;
    const title = row.attempt_of === undefined ? row.title : `${row.name}: ${row.title}`;
    yield `\n### ${markdownText(title)}${remarkOn(row)}\n\n${quotes.join('\n\n')}`;
  }
}

/** A report must not pass for that of work which is in the pull request. */
function remarkOn({ status, landing }: ResultRow): string {
  if (status !== 'ok') return ` (${status})`;
  return landing === 'superseded' || landing === 'discarded' ? ` (${landing})` : '';
}

/** The totals, and the columns that have something in them. */
function survey(rows: Iterable<ResultRow>) {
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
