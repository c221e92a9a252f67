const MAX_EDITS = 2;

/** A sentence and a space if one of the known words is close to the typed one, else nothing. */
export function didYouMean(typed: string, known: string[]): string {
  const distanceTo = (word: string) =>
    word.startsWith(typed) ? 1 : editDistance(typed.slice(0, 64), word);
  const [closest] = known.toSorted((a, b) => distanceTo(a) - distanceTo(b));
  return closest !== undefined && distanceTo(closest) <= MAX_EDITS
    ? `Did you mean ${closest}? `
    : '';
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
