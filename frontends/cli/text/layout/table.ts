import { fit, joined, spansOf, type Text, toned, widthOf } from './spans.ts';

export interface Column<Row> {
  title: string;
  cell(row: Row): Text;
  /** Figures line up on the right. */
  isFigure?: true;
  /** It may be cut down to this width. Other columns are shown whole or not at all. */
  minWidth?: number;
  /** Where room is short, the column with the highest of these is left out first. */
  drop?: number;
}

interface Measured<Row> extends Column<Row> {
  cells: Text[];
  width: number;
}

const GUTTER = '  ';
const MIN_NAME_WIDTH = 8;

/** Aligned lines that fit the width. A column with nothing in it is left out. */
export function layOutTable<Row>(columns: Column<Row>[], rows: Row[], width: number): Text[] {
  const filled = columns.flatMap((column) => measure(column, rows, width));
  const shown = shrink(dropToFit(filled, width), width);
  const hasTitles = shown.some(({ title }) => title !== '');
  const lines = Array.from({ length: rows.length + 1 }, (_, row) =>
    joined(
      shown.map((column, index) => padded(column, row, index)),
      GUTTER,
    ),
  );
  return lines.slice(hasTitles ? 0 : 1).map((line) => fit(withoutTrailingSpace(line), width));
}

function measure<Row>(column: Column<Row>, rows: Row[], most: number): Measured<Row>[] {
  const cells = rows.map((row) => column.cell(row));
  const width = cells.reduce<number>(
    (widest, cell) => Math.max(widest, widthOf(fit(cell, most))),
    0,
  );
  if (width === 0) return [];
  const title = toned('dim', column.title);
  return [{ ...column, cells: [title, ...cells], width: Math.max(width, widthOf(title)) }];
}

function dropToFit<Row>(columns: Measured<Row>[], width: number): Measured<Row>[] {
  if (total(columns.map(leastWidth)) <= width) return columns;
  const [least] = columns.filter(({ drop }) => drop).sort((a, b) => (b.drop ?? 0) - (a.drop ?? 0));
  const others = columns.filter((column) => column !== least);
  return least ? dropToFit(others, width) : columns;
}

/** The widest column gives way first. If that is not enough, the names give up their minimum. */
function shrink<Row>(given: Measured<Row>[], width: number): Measured<Row>[] {
  const columns = given.map((column) => ({ ...column, minWidth: leastWidth(column) }));
  const names = columns.slice(0, 1);
  for (let excess = total(columns.map((column) => column.width)) - width; excess > 0; excess--) {
    const flexible = columns.filter((column) => column.width > column.minWidth);
    const widest =
      flexible.sort((a, b) => b.width - a.width)[0] ??
      names.find((column) => column.width > MIN_NAME_WIDTH);
    if (!widest) break;
    widest.width--;
  }
  return columns;
}

function leastWidth<Row>({ width, minWidth = width }: Measured<Row>): number {
  return Math.min(width, minWidth);
}

function total(widths: number[]): number {
  return widths.reduce((sum, width) => sum + width + GUTTER.length, -GUTTER.length);
}

function padded<Row>({ cells, width, isFigure }: Measured<Row>, row: number, index: number): Text {
  const cell = fit(cells[row], width, index === 0 ? 'middle' : 'end');
  const padding = ' '.repeat(width - widthOf(cell));
  return isFigure ? [padding, cell] : [cell, padding];
}

function withoutTrailingSpace(line: Text): Text {
  const spans = spansOf(line);
  return spans.slice(0, spans.findLastIndex(({ text }) => text.trim() !== '') + 1);
}
