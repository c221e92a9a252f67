import * as v from 'valibot';
import { NameSchema } from '../../../registry/names.ts';
import { digest } from '../../../system/digest.ts';

const MAX_SLUG_LENGTH = 32;
/** When the slug has every word, only texts that differ in case or punctuation can share it. */
const SHORT_HASH = 4;
const LONG_HASH = 8;

/**
 * A name such as `src-auth-js-3f2a`. It depends on this text alone, never on the rest of the list,
 * so a task keeps its name when rows are added or moved.
 */
export function deriveName(given: string): string {
  const text = given.trim().normalize('NFKC');
  const plain = text.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
  const words = plain.match(/[a-z0-9]+/g) ?? [];
  // A path says most at its end, and a sentence at its start.
  const isPath = /^\S*[/\\]/.test(text) && !/\s/.test(text);
  const kept = isPath ? firstWords(words.toReversed()).reverse() : firstWords(words);
  const isWhole = kept.join('') === plain.replace(/[^\p{L}\p{N}]/gu, '');
  return `${kept.join('-') || 'task'}-${digest(text, isWhole ? SHORT_HASH : LONG_HASH)}`;
}

export function nameForFile(stem: string): string {
  return v.is(NameSchema, stem) ? stem : deriveName(stem);
}

function firstWords(words: string[]): string[] {
  const kept = words.slice(0, 1).map((word) => word.slice(0, MAX_SLUG_LENGTH));
  for (const word of words.slice(1, MAX_SLUG_LENGTH)) {
    if ([...kept, word].join('-').length > MAX_SLUG_LENGTH) break;
    kept.push(word);
  }
  return kept;
}
