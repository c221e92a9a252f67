import * as v from 'valibot';
import { type ResultRow, ResultRowSchema } from '../../../../commands/results/row.ts';
import { results } from '../../../../commands/results.ts';
import type { Page } from '../layout/page.ts';
import { joined, type Text, toned } from '../layout/spans.ts';
import { digitsFor, dollars, UNKNOWN } from '../layout/units.ts';
import { landingText, statusText } from './jobs.ts';
import { addFooter, addWarnings, defineView, inWords, spoken } from './parts.ts';

export const resultsView = defineView(results.output, (page, reply) => {
  if (reply.results.length === 0 && !reply.omitted) page.say('No results.');
  if (reply.each === undefined) addForks(page, v.parse(v.array(ResultRowSchema), reply.results));
  else addElements(page, reply.results);
  addWarnings(page.gap(), reply.warnings);
  addFooter(page, reply);
});

function addForks(page: Page, rows: ResultRow[]): void {
  const digits = digitsFor(rows.map((row) => row.cost_usd));
  const cost = ({ cost_usd: usd }: ResultRow) => (usd === null ? UNKNOWN : dollars(usd, digits));
  const tasksDiffer = rows.some(({ title }) => title !== rows[0]?.title);
  page.table<ResultRow>(
    [
      { title: 'FORK', cell: ({ name }) => name, minWidth: Math.floor(page.width / 5) },
      { title: 'STATUS', cell: ({ status }) => statusText(status) },
      { title: 'CHECK', cell: checkText, drop: 1 },
      { title: 'FILES', cell: filesText, isFigure: true, drop: 6 },
      { title: 'LINES', cell: linesText, isFigure: true, drop: 2 },
      { title: 'WORK', cell: ({ landing }) => landingText(landing), drop: 4 },
      { title: 'COST', cell: cost, isFigure: true, drop: 3 },
      { title: 'TASK', cell: ({ title }) => tasksDiffer && title, minWidth: 16, drop: 7 },
      { title: 'ANSWER', cell: answerText, minWidth: 16, drop: 5 },
    ],
    rows,
  );
}

function checkText({ check }: ResultRow): Text {
  return check && (check.ok ? toned('green', 'passed') : toned('red', 'failed'));
}

function filesText({ files_changed: files, files_omitted: omitted = 0 }: ResultRow): Text {
  return files && String(files.length + omitted);
}

function linesText({ insertions, deletions }: ResultRow): Text {
  return (
    insertions !== null && [toned('green', `+${insertions}`), ' ', toned('red', `-${deletions}`)]
  );
}

function answerText({ reason, answer }: ResultRow): Text {
  const cause = reason !== null && reason !== 'check_failed' && spoken(reason);
  return joined([cause, toned('dim', answer?.trim())], ': ');
}

/** Where room is short, the last fields are left out first. */
function addElements(page: Page, rows: Record<string, unknown>[]): void {
  const fields = rows.map((row) => new Map(Object.entries(row)));
  const labels = [...new Set(rows.flatMap(Object.keys))];
  page.table(
    labels.map((label, index) => ({
      title: label.toUpperCase(),
      cell: (row: Map<string, unknown>) => inWords(row.get(label) ?? ''),
      minWidth: 16,
      drop: index,
    })),
    fields,
  );
}
