// `--may-change`: which files a fork's change may hold.

import { isAbsolute, posix, relative, sep } from 'node:path';
import type { Fork } from '../../registry/fork.ts';
import { ForksError } from '../../system/errors.ts';
import { fieldKey } from '../../system/field-key.ts';
import { isExclusion, selectionTest } from '../packing/globs.ts';

/** Braces with a comma belong to the glob, as in `*.{ts,js}`. */
const FIELD = /(?<!\\)\{([^{},]+)\}/g;
const GLOB_SIGNS = /[\\*?[\]{}()!+@|]/g;

type Fields = Record<string, unknown> | undefined;

/** The fork's globs, from the top of the repository. Null if it may change anything. */
export function scopeOf({ latest: { settings, worktree }, fields }: Fork): string[] | null {
  const templates = settings.may_change ?? [];
  if (templates.length === 0 || !worktree) return null;
  const fromTop = (glob: string) =>
    isAbsolute(glob)
      ? relative(worktree.repo, glob).replaceAll(sep, '/')
      : posix.join(literal(worktree.subfolder), glob);
  const globs = templates.flatMap((template) => {
    const mark = isExclusion(template) ? '!' : '';
    return filled(template.slice(mark.length), fields)
      .map((glob) => fromTop(glob).replace(/\/$/, ''))
      .map((glob) => mark + (glob === '.' || glob === '' ? '**' : glob));
  });
  return templates.every(isExclusion) ? ['**', ...globs] : globs;
}

export function filesOutOfScope(fork: Fork, changed: string[] | null): string[] {
  const scope = scopeOf(fork);
  if (scope === null || changed === null) return [];
  const isAllowed = selectionTest(scope);
  return changed.filter((path) => !isAllowed(path));
}

/** The labels of the fields that these globs use. */
function labelsIn(templates: string[]): string[] {
  return templates.flatMap((text) => [...text.matchAll(FIELD)].flatMap(([, label]) => label ?? []));
}

/** A field that no task has would allow, or exclude, nothing. */
export function assertScopeFields(templates: string[] = [], tasks: { fields?: Fields }[]): void {
  const isKnown = (label: string) =>
    tasks.some(({ fields }) => fieldValue(label, fields) !== undefined);
  const unknown = labelsIn(templates).find((label) => !isKnown(label));
  if (unknown === undefined || tasks.length === 0) return;
  throw new ForksError(
    'bad_glob',
    `--may-change has {${unknown}}, but no task has that field.`,
    'Use a field of the list that --tasks names.',
  );
}

/** A list gives one glob for each of its items, and an empty field gives none. */
function filled(template: string, fields: Fields): string[] {
  const [match] = template.matchAll(FIELD);
  if (!match) return [template];
  const [placeholder, label = ''] = match;
  const start = template.slice(0, match.index);
  const ends = filled(template.slice(match.index + placeholder.length), fields);
  return [fieldValue(label, fields)]
    .flat()
    .flatMap((item) =>
      typeof item === 'string' || typeof item === 'number' ? `${item}`.trim() : [],
    )
    .filter((path) => path !== '')
    .flatMap((path) => ends.map((end) => start + literal(path.replaceAll(sep, '/')) + end));
}

/** `a.b` is a field of that name, or else `b` within `a`. */
function fieldValue(label: string, fields: unknown): unknown {
  if (typeof fields !== 'object' || fields === null) return undefined;
  const named = (name: string): unknown =>
    Object.entries(fields).find(([key]) => fieldKey(key) === fieldKey(name))?.[1];
  const [outer = '', ...inner] = label.split('.');
  const own = named(label);
  return own === undefined && inner.length > 0 ? fieldValue(inner.join('.'), named(outer)) : own;
}

function literal(path: string): string {
  return path.replace(GLOB_SIGNS, '\\$&');
}
