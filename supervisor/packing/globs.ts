import { isAbsolute, relative, resolve, sep } from 'node:path';
import picomatch from 'picomatch';
import { ForksError } from '../../system/errors.ts';

const MAX_GLOB_LENGTH = 4096;

/**
 * Rewrites globs as a user typed them in `cwd`, so that they start from the base's folder and can
 * be saved. From outside that folder they are taken as starting there already.
 */
export function rootedGlobs(globs: string[], cwd: string, root: string): string[] {
  const from = leadsOutside(relative(root, cwd)) ? root : cwd;
  return globs.map((glob) => {
    const mark = isExclusion(glob) ? '!' : '';
    const body = glob.slice(mark.length);
    if (body.trim() === '' || body.length > MAX_GLOB_LENGTH) {
      throw badGlob(`A glob has 1 to ${MAX_GLOB_LENGTH} characters.`, root);
    }
    const route = relative(root, resolve(from, body));
    if (leadsOutside(route)) throw badGlob(`${glob} lies outside the base's folder.`, root);
    return mark + (route.replaceAll(sep, '/') || '**');
  });
}

export function isExclusion(glob: string): boolean {
  return glob.startsWith('!');
}

/** A glob also matches what lies in a folder that it matches, and a path spelt just as it is. */
export function globTest(glob: string): (path: string) => boolean {
  // Without a sign in front, parentheses are part of a name, as in `app/(shop)/`.
  const escaped = /[?*+@!]\(/.test(glob) ? glob : glob.replace(/(?<!\\)[()|]/g, '\\$&');
  // `src/*` means the files in src, and not those in its folders.
  const globs = glob.endsWith('*') ? [escaped] : [escaped, `${escaped}/**`];
  const matches = picomatch(globs, { dot: true, nonegate: true });
  // A list may have a glob for each of thousands of tasks, and this rules out most paths quickly.
  const start = glob.match(/^[\w./-]*\//)?.[0].slice(0, -1) ?? '';
  return (path) =>
    path.startsWith(start) && (path === glob || path.startsWith(`${glob}/`) || matches(path));
}

/** Whether a path matches one of the globs, and none of those with `!`, in whatever order. */
export function selectionTest(globs: string[]): (path: string) => boolean {
  const included = globs.filter((glob) => !isExclusion(glob)).map(globTest);
  const excluded = globs.filter(isExclusion).map((glob) => globTest(glob.slice(1)));
  return (path) => included.some((test) => test(path)) && !excluded.some((test) => test(path));
}

function leadsOutside(route: string): boolean {
  return route.split(sep)[0] === '..' || isAbsolute(route);
}

function badGlob(message: string, root: string): ForksError {
  return new ForksError('bad_glob', message, `Name files within ${root}, such as 'src/**/*.ts'.`);
}
