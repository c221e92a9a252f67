// CSV and its kin, as spreadsheets and people save them.
import { messageOf, orNull } from '../../../system/errors.ts';
import {
  assertCount,
  atLine,
  badTasks,
  fieldKey,
  filledLines,
  type ListText,
  listOf,
  type Row,
  type RowList,
  rowOf,
  syntaxError,
} from './row.ts';

const DELIMITERS = [',', ';', '\t', '|'];
/** Text never holds this, so a table of one column keeps its commas. */
const NO_DELIMITER = '\0';
const MAX_LINES_ABOVE_HEADER = 20;
const MAX_HEADER_LENGTH = 20_000;

export interface Header {
  labels: string[];
  delimiter: string;
  /** How many of the labels are fields that the caller expects. */
  matches: number;
  lineNumber: number;
  offset: number;
  linesAbove: string[];
}

/** Tries every delimiter on the first lines. The one that names most of the expected fields wins. */
export async function findHeader(text: string, expected: Set<string>): Promise<Header | null> {
  const { parse } = await import('csv-parse/sync');
  const candidates: Header[] = [];
  const above: string[] = [];
  for (const { raw, number: lineNumber, offset } of filledLines(text)) {
    const start = raw.slice(0, MAX_HEADER_LENGTH);
    for (const delimiter of DELIMITERS) {
      const [cells = []] = orNull(() => parse(start, { delimiter, trim: true })) ?? [];
      const labels = cells.filter(Boolean);
      const matches = labels.filter((label) => expected.has(fieldKey(label))).length;
      const used = cells.length > 1 ? delimiter : NO_DELIMITER;
      const place = { lineNumber, offset, linesAbove: [...above] };
      if (labels.length > 0) candidates.push({ labels, delimiter: used, matches, ...place });
    }
    if (above.push(start) > MAX_LINES_ABOVE_HEADER) break;
  }
  const isSplit = ({ delimiter }: Header) => Number(delimiter !== NO_DELIMITER);
  const [best] = candidates.sort((a, b) => b.matches - a.matches || isSplit(b) - isSplit(a));
  return best ?? null;
}

export async function readTable(source: ListText, expected: Set<string>): Promise<RowList> {
  const header = await findHeader(source.text, expected);
  if (!header) return { rows: [], warnings: [] };
  const [first, ...records] = await readRecords(source, header);
  const labels = first?.cells ?? [];
  if (header.matches === 0) {
    throw badTasks(
      `${first?.where}: No column is "prompt", "brief" or a {field} of --prompt: ${listOf(header.labels)}.`,
      'Start the table with a row that names its columns, and check their spelling.',
    );
  }
  // Tables that were joined end to end repeat their header.
  const rows = records
    .filter(({ cells }) => cells.join() !== labels.join())
    .map(({ where, cells }) => tableRow(where, labels, cells));
  assertNoTotal(records.at(-1));

  const skipped = header.linesAbove.filter((line) => !/^(sep=.?|[\s,;|"]*)$/i.test(line));
  const warnings = skipped.length > 0 ? [`Skipped above the header: ${listOf(skipped)}.`] : [];
  return { rows, warnings };
}

/** A spreadsheet's sums would fill the prompt like any other row. */
function assertNoTotal(last: { where: string; cells: string[] } | undefined): void {
  const [label = '', ...others] = last?.cells.filter(Boolean) ?? [];
  const isSums = others.length > 0 && !others.some((cell) => /\p{L}/u.test(cell));
  if (!isSums || !/^((grand |sub)?totals?|sum):?$/i.test(label)) return;
  throw badTasks(
    `${last?.where}: This looks like a row of totals.`,
    'Remove it. If it is a task, move it up from the last row.',
  );
}

function tableRow(where: string, labels: string[], cells: string[]): Row {
  const width = labels.findLastIndex(Boolean) + 1;
  const extra = cells.slice(width).filter(Boolean);
  if (extra.length > 0) {
    throw badTasks(
      `${where}: There are more cells than the header has columns: ${listOf(extra)}.`,
      'Put double quotes around a cell that contains the separator.',
    );
  }
  if (cells.length === 1 && width > 1) {
    throw badTasks(
      `${where}: ${listOf(cells)} is one cell, where the header has ${width}.`,
      'Remove the line if it is a note. Otherwise give it the separators that the header has.',
    );
  }
  const entries = labels.map((label, column): [string, string] => [label, cells[column] ?? '']);
  return rowOf(
    where,
    entries.filter(([label]) => label !== ''),
  );
}

/** The header and every record below it that has something in it. */
async function readRecords({ title, text }: ListText, header: Header) {
  const { CsvError, parse } = await import('csv-parse/sync');
  const body = withBlankRowsEmptied(text.slice(header.offset), header.delimiter);
  const read = (allowsStrayQuotes: boolean) => {
    const records: { where: string; cells: string[] }[] = [];
    // The parser tells where a record ends. People look for where it starts.
    let filledLinesRead = 0;
    const startOfNext = (emptyLines: number) =>
      atLine(title, header.lineNumber + filledLinesRead + emptyLines);
    const keep = (raw: string[], info: { lines: number; empty_lines: number }) => {
      const where = startOfNext(info.empty_lines);
      // The parser closes a forgotten quote at the next one, many rows further on.
      if (allowsStrayQuotes && raw.some((cell) => /^".*\n/.test(cell))) throw badQuotes(where);
      const cells = raw.map((cell) => cell.trim());
      if (!cells.every(isFiller)) assertCount(records.push({ where, cells }) - 1, title);
      filledLinesRead = info.lines - info.empty_lines;
      return null;
    };
    try {
      parse(body, {
        delimiter: header.delimiter,
        record_delimiter: ['\n', '\r'],
        trim: true,
        skip_empty_lines: true,
        relax_column_count: true,
        relax_quotes: allowsStrayQuotes,
        on_record: keep,
      });
      return records;
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
      const where = startOfNext(Number(error.empty_lines));
      if (!error.code.includes('QUOTE')) throw syntaxError(where, 'CSV', messageOf(error));
      if (allowsStrayQuotes) throw badQuotes(where);
      return null;
    }
  };
  return read(false) ?? read(true) ?? [];
}

/** A spreadsheet may save a million rows of bare separators, and the parser is quick only on empty lines. */
function withBlankRowsEmptied(text: string, delimiter: string): string {
  const blankRow = `^(?:[ ${delimiter}]|""(?![^${delimiter}\\r\\n]))+$`;
  const quotedCell = `((?:^|[${delimiter}]) *(?:"[^"]*")+)`;
  return text.replace(new RegExp(`${blankRow}|${quotedCell}`, 'gm'), '$1');
}

/** Nothing, or the rule under the header of a Markdown table. */
function isFiller(cell: string): boolean {
  return /^(:?-{3,}:?)?$/.test(cell);
}

function badQuotes(where: string) {
  return badTasks(
    `${where}: A cell opens a double quote, and does not end with one.`,
    'Put double quotes around the whole cell, and write each one inside it twice.',
  );
}
