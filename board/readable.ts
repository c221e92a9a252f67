import { stripVTControlCharacters } from 'node:util';
import { clip } from '../registry/text.ts';

/** A browser takes seconds to lay out much more than this. */
const MAX_LENGTH = 200_000;

/** A program's output as a page can show it: without a terminal's colour codes, and not endless. */
export function readable(text: string): string {
  const shown = stripVTControlCharacters(clip(text, MAX_LENGTH));
  if (text.length <= MAX_LENGTH) return shown;
  return `${shown}\n\n[Cut short. The command line gives all of it with --full.]`;
}
