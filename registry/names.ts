import * as v from 'valibot';

export const MAX_NAME_LENGTH = 64;
const NAME = '[A-Za-z0-9][A-Za-z0-9_-]{0,63}';

export const NameSchema = v.pipe(
  v.string(),
  v.regex(
    new RegExp(`^${NAME}$`),
    'a name has 1-64 letters, digits, "-" or "_", and starts with a letter or digit',
  ),
);

/** A job id such as `api.3`, or a bare name. */
export const SelectorSchema = v.pipe(
  v.string(),
  v.regex(new RegExp(`^${NAME}(\\.[1-9][0-9]{0,8})?$`), 'give a name or a job id, such as api.1'),
);

const PATTERN = '!?[A-Za-z0-9*][A-Za-z0-9_*-]{0,63}';

/** A name, or a pattern such as `fix-*`. After `!` either excludes. */
export const PatternSchema = v.pipe(
  v.string(),
  v.regex(new RegExp(`^${PATTERN}$`), 'give a name, or a pattern such as fix-*'),
);

/** A job id, a name or a pattern. */
export const JobPatternSchema = v.pipe(
  v.string(),
  v.regex(
    new RegExp(`^(${PATTERN}|${NAME}\\.[1-9][0-9]{0,8})$`),
    'give a name, a job id such as api.1, or a pattern such as fix-*',
  ),
);

export function isPattern(given: string): boolean {
  return given.includes('*') || isExclusion(given);
}

export function isExclusion(given: string): boolean {
  return given.startsWith('!');
}

/** `*` stands for any text. A regular expression could take minutes on a pattern with many. */
export function matchesPattern(pattern: string, name: string): boolean {
  const key = nameKey(name);
  const [head = '', ...parts] = nameKey(pattern).split('*');
  const tail = parts.pop();
  if (tail === undefined) return key === head;
  if (!key.startsWith(head)) return false;

  let position = head.length;
  for (const part of parts) {
    const found = key.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return key.slice(position).endsWith(tail);
}

/** Orders names as people count: `bug-2` comes before `bug-10`. */
export function sortNames(names: string[]): string[] {
  const padded = (name: string) =>
    nameKey(name).replace(/\d+/g, (digits) => digits.padStart(MAX_NAME_LENGTH, '0'));
  return names
    .map((name) => ({ name, key: padded(name) }))
    .sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key))
    .map(({ name }) => name);
}

export function jobId(name: string, number: number): string {
  return `${name}.${number}`;
}

export function nameOf(job: string): string {
  return job.split('.')[0] ?? job;
}

/** Names that differ only in case are one name, as they are to many file systems. */
export function nameKey(name: string): string {
  return name.toLowerCase();
}
