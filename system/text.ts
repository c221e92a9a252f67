/** Shortens a text to `maxLength` UTF-16 units, an ellipsis included, keeping characters whole. */
export function clip(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  return `${text.slice(0, maxLength - 1).replace(/[\uD800-\uDBFF]$/, '')}…`;
}

export function oneLine(text: string, maxLength: number): string {
  return clip(
    text
      .slice(0, maxLength * 4)
      .replace(/\s+/g, ' ')
      .trim(),
    maxLength,
  );
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Fills `{field}` in one pass, so that a value which contains a placeholder stays as it is. */
export function fillIn(template: string, values: ReadonlyMap<string, string>): string {
  return template.replace(/\{([^{}\n]+)\}/g, (whole, field: string) => values.get(field) ?? whole);
}

const LONGEST_NAME = 120;

/** Such as `a, b, c, d, e and 3 more`. */
export function someOf(names: string[], most = 5): string {
  const named = names.slice(0, most).map((name) => oneLine(name, LONGEST_NAME));
  const rest = names.length - named.length;
  return `${named.join(', ')}${rest > 0 ? ` and ${rest} more` : ''}`;
}
