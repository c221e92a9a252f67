/** Splits at commas outside parentheses, so that `Bash(a,b),Read` is two rules. */
export function splitList(text: string): string[] {
  const items: string[] = [];
  let item = '';
  let depth = 0;
  for (const character of `${text},`) {
    if (character === '(') depth++;
    if (character === ')') depth = Math.max(0, depth - 1);
    if (character === ',' && depth === 0) {
      items.push(item);
      item = '';
    } else {
      item += character;
    }
  }
  // What follows an unclosed parenthesis is one item.
  return [...items, item.slice(0, -1)].map((part) => part.trim()).filter(Boolean);
}
