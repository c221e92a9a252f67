// The report as the text of a pull request, which has a limit.

import type { ResultRow } from '../../../commands/results/row.ts';
import { plural } from '../../../system/text.ts';
import { sectionOf, survey, tableOf } from './report.ts';

/** GitHub's limit, less the newline that ends the text. */
const MAX_LENGTH = 65_535;
/** A report that is cut shorter says nothing. */
const SHORTEST_REPORT = 80;
/** These are the same for all that is on a branch. */
const OMITTED_COLUMNS = ['Status', 'Work'];

/** First it shortens the longest reports, then it leaves out reports, and last rows of the table. */
export function pullRequestText(rows: ResultRow[]): string {
  const { summary, columns } = survey(rows);
  if (rows.length === 0) return summary;
  const shown = columns.filter(([title]) => !OMITTED_COLUMNS.includes(title));
  const textWith = (reportLength: number, reports: number, lines: number) =>
    [
      summary,
      ...tableOf(rows.slice(0, lines), shown),
      ...rows.slice(0, reports).flatMap((row) => sectionOf(row, reportLength) ?? []),
      ...leftOut('report', rows.length - reports),
      ...leftOut('table row', rows.length - lines),
    ].join('\n');

  const all = rows.length;
  return (
    longestFitting(SHORTEST_REPORT, MAX_LENGTH, (length) => textWith(length, all, all)) ??
    longestFitting(0, all, (reports) => textWith(SHORTEST_REPORT, reports, all)) ??
    longestFitting(0, all, (lines) => textWith(SHORTEST_REPORT, 0, lines)) ??
    summary
  );
}

function leftOut(noun: string, count: number): string[] {
  return count === 0 ? [] : [`\n${plural(count, `more ${noun}`)} did not fit.`];
}

/** Finds by bisection the largest number in the range whose text fits. Null if none does. */
function longestFitting(least: number, most: number, textOf: (size: number) => string) {
  let best: string | null = null;
  for (let [low, high] = [least, most]; low <= high; ) {
    const middle = Math.floor((low + high) / 2);
    const text = textOf(middle);
    if (text.length > MAX_LENGTH) high = middle - 1;
    else [best, low] = [text, middle + 1];
  }
  return best;
}
