import { stripVTControlCharacters } from 'node:util';
import { clip } from '../../system/text.ts';

/** A browser takes seconds to lay out much more than this. */
const MAX_LENGTH = 200_000;

const LOG_END_LENGTH = 10_000;

/** A program's output as a page can show it: without a terminal's colour codes, and not endless. */
export function readable(text: string): string {
  return stripVTControlCharacters(bounded(text));
}

export function bounded(text: string): string {
  if (text.length <= MAX_LENGTH) return text;
  return `${clip(text, MAX_LENGTH)}\n[Cut short: the rest is too long for this page.]`;
}

/** For one of a log's many entries. A tool's error is mostly at the end. */
export function bothEnds(text: string): string {
  if (text.length <= LOG_END_LENGTH * 2) return readable(text);
  const [start, end] = [text.slice(0, LOG_END_LENGTH), text.slice(-LOG_END_LENGTH)];
  return readable(`${start}\n[Cut short: the middle is left out.]\n${end}`);
}
