import { stripVTControlCharacters } from 'node:util';
import { clip } from '../../system/text.ts';

/** A browser takes seconds to lay out much more than this. */
const MAX_LENGTH = 200_000;

/** A program's output as a page can show it: without a terminal's colour codes, and not endless. */
export function readable(text: string): string {
  return stripVTControlCharacters(bounded(text));
}

export function bounded(text: string): string {
  if (text.length <= MAX_LENGTH) return text;
  return `${clip(text, MAX_LENGTH)}\n[Cut short: the rest is too long for this page.]`;
}
