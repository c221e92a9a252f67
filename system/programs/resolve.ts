// Left to itself, the system may look for a program in the current folder, which is a repository.
import { accessSync, constants } from 'node:fs';
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { ForksError, orNull } from '../errors.ts';
import { readIfPresent, statIfPresent } from '../files.ts';
import type { Program } from '../processes/platform.ts';

const IS_WINDOWS = process.platform === 'win32';
/** What `execvp` searches when there is no PATH. */
const DEFAULT_PATH = IS_WINDOWS ? '' : '/usr/bin:/bin';
const ENDINGS = IS_WINDOWS ? ['.exe', '.cmd', ''] : [''];
/** The line with which a shim of npm, pnpm or Yarn passes its arguments to a file near itself. */
const SHIM_TARGET = /"%(?:dp0%|~dp0)\\?([^"%]+)" +%\*/;

/** The program as the system can start it, with no shell in between. Null if there is none. */
export function resolveProgram({ file, args }: Program, env: NodeJS.ProcessEnv): Program | null {
  const path = /[\\/]/.test(file) ? file : findOnPath(file, env);
  if (path === null) return null;
  const start = IS_WINDOWS ? windowsStart(path) : { file: path, args: [] };
  return start && { file: start.file, args: [...start.args, ...args] };
}

/** Like `resolveProgram`, but it throws if there is none. */
export function runnable(program: Program, env: NodeJS.ProcessEnv): Program {
  const resolved = resolveProgram(program, env);
  if (resolved) return resolved;
  throw new ForksError('binary_missing', notFound(program), 'Install it, or add it to PATH.');
}

export function notFound({ file }: Program): string {
  return `${file} was not found, or is not a program.`;
}

/** Relative entries of PATH are skipped, since they lead into the current folder. */
export function findOnPath(name: string, env: NodeJS.ProcessEnv): string | null {
  for (const folder of searchPath(env).split(delimiter)) {
    const unquoted = folder.replace(/^"(.*)"$/, '$1');
    const found = isAbsolute(unquoted) ? findAt(join(unquoted, name)) : null;
    if (found) return found;
  }
  return null;
}

/** The program at this path, which on Windows may be named without its extension. */
export function findAt(path: string): string | null {
  return ENDINGS.map((ending) => path + ending).find(isExecutable) ?? null;
}

export function isExecutable(path: string): boolean {
  const mayRun = () => {
    if (!statIfPresent(path)?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return !IS_WINDOWS || windowsStart(path) !== null;
  };
  return orNull(mayRun) === true;
}

/**
 * Windows starts only `.exe` files. cmd would reinterpret the arguments of a `.cmd` file, so a
 * package manager's shim is followed to its target, and any other batch file is no program.
 */
export function windowsStart(path: string): Program | null {
  if (/\.exe$/i.test(path)) return { file: path, args: [] };
  if (/\.[cm]?js$/i.test(path)) return { file: process.execPath, args: [path] };
  if (!/\.cmd$/i.test(path)) return null;

  const route = readIfPresent(path)?.match(SHIM_TARGET)?.[1];
  if (route === undefined) return null;
  const target = resolve(dirname(path), ...route.split('\\'));
  return target !== path && statIfPresent(target) ? windowsStart(target) : null;
}

/** A copy of the environment keeps the spelling of Windows, which is usually `Path`. */
function searchPath(env: NodeJS.ProcessEnv): string {
  const name = IS_WINDOWS ? Object.keys(env).find((key) => /^path$/i.test(key)) : undefined;
  return env.PATH ?? (name && env[name]) ?? DEFAULT_PATH;
}
