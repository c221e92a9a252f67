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
  const sorted = (word: string) => [...word].sort().join('');
  // The start of a word, or its letters in the wrong order, is as near as one slip.
  const isNear = (word: string) => word.startsWith(letters) || sorted(word) === sorted(letters);
  const distanceTo = (word: string) => (isNear(bare(word)) ? 1 : editDistance(letters, bare(word)));
  // Two edits would turn a very short word into almost any other.
  const limit = Math.min(MAX_EDITS, Math.floor(letters.length / 2));
  return known
    .filter((word) => distanceTo(word) <= limit)
    .sort((a, b) => distanceTo(a) - distanceTo(b))[0];
}

function editDistance(from: string, to: string): number {
  let previous = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (const [row, letter] of [...from].entries()) {
    const current = [row + 1];
    for (const [column, other] of [...to].entries()) {
      const replace = (previous[column] ?? 0) + (letter === other ? 0 : 1);
      current.push(Math.min(replace, (previous[column + 1] ?? 0) + 1, (current[column] ?? 0) + 1));
    }
    previous = current;
  }
  return previous[to.length] ?? 0;
}
