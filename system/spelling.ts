/**
 * Whether one letter was added, dropped, changed or swapped with its neighbour. Any more would take
 * "file" for a misspelt "line".
 */
export function isSlipOf(typed: string, known: string): boolean {
  if (typed === known) return false;
  let same = 0;
  while (typed[same] === known[same]) same++;
  const [a, b] = [typed.slice(same), known.slice(same)];
  const isSwap = a[0] === b[1] && a[1] === b[0] && a.slice(2) === b.slice(2);
  return isSwap || a.slice(1) === b || a === b.slice(1) || a.slice(1) === b.slice(1);
}
