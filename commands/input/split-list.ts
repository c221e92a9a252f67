/** Splits at commas outside brackets, so that `Bash(a,b),Read` is two rules and `*.{js,ts}` one glob. */
export function splitList(text: string): string[] {
  const items: string[] = [];
  let item = '';
  let depth = 0;
  for (const character of `${text},`) {
    if ('({'.includes(character)) depth++;
    if (')}'.includes(character)) depth = Math.max(0, depth - 1);
    if (character === ',' && depth === 0) {
      items.push(item);
      item = '';
    } else {
      item += character;
    }
  }
  // What follows an unclosed bracket is one item.
  return [...items, item.slice(0, -1)].map((part) => part.trim()).filter(Boolean);
}
