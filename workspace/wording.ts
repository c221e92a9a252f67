import { oneLine } from '../system/text.ts';

const NAMED_FILES = 5;
const LONGEST_PATH = 120;

/** Such as `a, b, c, d, e and 3 more`. */
export function someFiles(files: string[]): string {
  const named = files.slice(0, NAMED_FILES).map((file) => oneLine(file, LONGEST_PATH));
  const rest = files.length - named.length;
  return `${named.join(', ')}${rest > 0 ? ` and ${rest} more` : ''}`;
}
