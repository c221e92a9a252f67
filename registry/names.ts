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
