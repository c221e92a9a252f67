import { relative, sep } from 'node:path';
import { resolve } from 'node:path/posix';
import picomatch from 'picomatch';
import type { Surroundings } from '../../drivers/core/driver.ts';
import { type ReadRule, readRules } from '../../drivers/read-rules.ts';

/** A .gitignore knows no braces or groups. Case is ignored, as many file systems ignore it. */
const AS_GITIGNORE = { dot: true, nocase: true, nobrace: true, noextglob: true, nonegate: true };

/**
 * Tells whether an agent that works in `at.cwd` may not read a file, given by its absolute path.
 * @param denied The rules of `--disallowed-tools`.
 */
export function forbiddenTest(at: Surroundings, denied: string[]): (path: string) => boolean {
  const lists = readRules(at, denied).map((rules) =>
    rules.map((rule) => ({ ...rule, matches: matcherOf(rule) })),
  );
  return (path) =>
    lists.some((rules) => rules.findLast(({ matches }) => matches(path))?.isException === false);
}

function matcherOf({ folder, pattern }: ReadRule): (path: string) => boolean {
  const body = pattern.replace(/\/+$/, '');
  const anchored = body.includes('/') ? body.replace(/^\//, '') : `**/${body}`;
  const glob =
    anchored === '' || anchored === '.' ? '**' : anchored.replace(/(?<!\\)[()|]/g, '\\$&');
  const matches = picomatch([glob, `${glob}/**`], AS_GITIGNORE);
  return (path) => matches(folder === '/' ? fromRoot(path) : slashed(relative(folder, path)));
}

/** Rules spell a Windows drive as a folder: `c/Users`. */
function fromRoot(path: string): string {
  return resolve('/', slashed(path).replace(/^([A-Za-z]):/, '$1')).slice(1);
}

function slashed(path: string): string {
  return path.replaceAll(sep, '/');
}
