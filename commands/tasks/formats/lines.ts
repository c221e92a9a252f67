import { isUtf8 } from 'node:buffer';
import { stripVTControlCharacters } from 'node:util';
import {
  assertCount,
  atLine,
  filledLines,
  LINE,
  type ListText,
  listOf,
  type Row,
  type RowList,
  rowOf,
} from './row.ts';

const QUOTED_BY_GIT = /^"((?:[ !#-[\]-~]|\\["\\]|\\[23][0-7]{2})+)"$/;

/** "#12 crashes on start" is a task, not a comment. */
export function isComment(line: string): boolean {
  return /^#+(\s|$)/.test(line);
}

export function readLines({ title, text }: ListText): RowList {
  const rows: Row[] = [];
  const comments: string[] = [];
  // A list from `grep` or `ls` may come with colours.
  for (const { line, number } of filledLines(stripVTControlCharacters(text))) {
    if (isComment(line)) comments.push(line);
    else rows.push(rowOf(atLine(title, number), [[LINE, unquoted(line)]]));
    assertCount(rows.length, title);
  }
  return { rows, warnings: comments.length > 0 ? [`Skipped comments: ${listOf(comments)}.`] : [] };
}

/** `git ls-files` prints né.js as "n\303\251.js". Any other line in quotes stays as it is. */
function unquoted(line: string): string {
  const escaped = line.match(QUOTED_BY_GIT)?.[1] ?? '';
  const latin1 = escaped.replace(/\\(\d{3}|.)/g, (_, code: string) =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : code,
  );
  const bytes = Buffer.from(latin1, 'latin1');
  return bytes.some((byte) => byte > 127) && isUtf8(bytes) ? bytes.toString() : line;
}
