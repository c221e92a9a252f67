import { editDistance } from '../../system/spelling.ts';

const MAX_EDITS = 2;

/** What other programs call the same thing. */
const SYNONYMS = new Map([
  ['ls', 'list'],
  ['ps', 'list'],
  ['status', 'list'],
  ['stop', 'kill'],
  ['cancel', 'kill'],
  ['cost', 'usage'],
  ['-v', '--version'],
  ['-p', '--prompt'],
]);

/** A sentence and a space if one of the known words is close to the typed one, else nothing. */
export function didYouMean(typed: string, known: string[]): string {
  const meant = known.find((word) => word === SYNONYMS.get(typed)) ?? closestTo(typed, known);
  return meant === undefined ? '' : `Did you mean ${meant}? `;
}

function closestTo(typed: string, known: string[]): string | undefined {
  const bare = (word: string) => word.slice(0, 64).replace(/^-+/, '').toLowerCase();
  const letters = bare(typed);
  // The start of a word is as near as one slip.
  const distanceTo = (word: string) =>
    bare(word).startsWith(letters) ? 1 : editDistance(letters, bare(word));
  // Two edits would turn a very short word into almost any other.
  const limit = Math.min(MAX_EDITS, Math.floor(letters.length / 2));
  return known
    .filter((word) => distanceTo(word) <= limit)
    .sort((a, b) => distanceTo(a) - distanceTo(b))[0];
}
