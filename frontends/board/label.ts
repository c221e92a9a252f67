// What a fork is called on the page: the name that it was given, or else its title.

import { deriveName } from '../../commands/tasks/formats/names.ts';
import { isScalar } from '../../commands/tasks/formats/row.ts';
import type { Fork } from '../../registry/fork.ts';

const TRY_NUMBER = /-try\d+$/;
const HASH = /-([0-9a-f]{4}|[0-9a-f]{8}|[0-9a-f]{16})$/;

/** Null for a fork that was given a name. */
export function labelOf(fork: Fork): string | null {
  if (!hasDerivedName(fork)) return null;
  const title = fork.title();
  const [value, ...others] = Object.values(fork.fields ?? {});
  if (typeof value !== 'string' || others.length > 0) return title;
  // The tasks of a list share their prompt, so what follows their only field says nothing.
  const start = title.indexOf(value);
  return start === -1 ? value : title.slice(0, start + value.length);
}

/** No record says so, and a name such as `news-feed` or `bug-1234` only looks as if it had a hash. */
function hasDerivedName(fork: Fork): boolean {
  const name = (fork.attemptOf ?? fork.name).replace(TRY_NUMBER, '');
  const hash = name.match(HASH)?.[1];
  if (hash === undefined) return false;
  if (/\d/.test(hash) && /[a-f]/.test(hash)) return true;

  const [brief = ''] = fork.requests();
  const values = Object.values(fork.fields ?? {})
    .filter(isScalar)
    .map(String);
  const used = values
    .filter((value) => brief.includes(value))
    .sort((a, b) => brief.indexOf(a) - brief.indexOf(b));
  return [brief, used.join(' '), ...values].some((subject) => deriveName(subject) === name);
}
