import { stripVTControlCharacters } from 'node:util';
import {
  assertCount,
  atLine,
  filledLines,
  LINE,
  type Listing,
  listOf,
  type Row,
  rowOf,
  type Source,
} from '../row.ts';

/** "#12 crashes on start" is a task, not a comment. */
export function isComment(line: string): boolean {
  return /^#+(\s|$)/.test(line);
}

export function readLines({ title, text }: Source): Listing {
  const rows: Row[] = [];
  const comments: string[] = [];
  // A list from `grep` or `ls` may come with colours.
  for (const { line, number } of filledLines(stripVTControlCharacters(text))) {
    if (isComment(line)) comments.push(line);
    else rows.push(rowOf(atLine(title, number), [[LINE, line]]));
    assertCount(rows.length, title);
  }
  return { rows, warnings: comments.length > 0 ? [`Skipped comments: ${listOf(comments)}.`] : [] };
}
