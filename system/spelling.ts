/** How many letters were added, dropped, changed or swapped with a neighbour. */
export function editDistance(from: string, to: string): number {
  const rows = [Array.from({ length: to.length + 1 }, (_, column) => column)];
  const at = (row: number, column: number) => rows[row]?.[column] ?? Number.POSITIVE_INFINITY;
  for (let row = 1; row <= from.length; row++) {
    const current = [row];
    rows.push(current);
    for (let column = 1; column <= to.length; column++) {
      const isSwap = from[row - 1] === to[column - 2] && from[row - 2] === to[column - 1];
      const change = at(row - 1, column - 1) + (from[row - 1] === to[column - 1] ? 0 : 1);
      const swap = isSwap ? at(row - 2, column - 2) + 1 : change;
      current.push(Math.min(change, swap, at(row - 1, column) + 1, at(row, column - 1) + 1));
    }
  }
  return at(from.length, to.length);
}

/** One edit only: any more would take "file" for a misspelt "line". */
export function isSlipOf(typed: string, known: string): boolean {
  return Math.abs(typed.length - known.length) <= 1 && editDistance(typed, known) === 1;
}
