import { accessSync, constants } from 'node:fs';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import { ForksError, orNull } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import type { Driver, Env, Surroundings } from './core/driver.ts';

export interface Located {
  binary: string;
  foundBy: string;
}

/** Links are kept, because installers delete the old version that one points to. */
export function locateAgent(driver: Driver, given: string | undefined, at: Surroundings): Located {
  if (given !== undefined) {
    const binary = /[\\/]/.test(given) ? resolve(at.cwd, given) : findOnPath(given, at.env);
    if (binary !== null && isExecutable(binary)) return { binary, foundBy: '--binary' };
    throw binaryMissing(driver, `${given} is not an executable file.`);
  }

  const { programVariable } = driver;
  const named = programVariable && at.env[programVariable];
  if (named && isAbsolute(named) && isExecutable(named)) {
    return { binary: named, foundBy: programVariable };
  }
  const binary = findOnPath(driver.program, at.env);
  if (binary !== null) return { binary, foundBy: 'PATH' };
  throw binaryMissing(
    driver,
    `${driver.title} was not found: there is no ${driver.program} on PATH.`,
  );
}

export function isExecutable(path: string): boolean {
  const mayRun = () => {
    accessSync(path, constants.X_OK);
    return statIfPresent(path)?.isFile();
  };
  return orNull(mayRun) === true;
}

function findOnPath(program: string, env: Env): string | null {
  // A .cmd shim would need a shell, which would reinterpret the arguments.
  const file = process.platform === 'win32' ? program.replace(/(\.exe)?$/i, '.exe') : program;
  const folders = (env.PATH ?? env.Path ?? '').split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, file)).find(isExecutable) ?? null;
}

function binaryMissing(driver: Driver, message: string): ForksError {
  return new ForksError(
    'binary_missing',
    message,
    `${driver.installHint} Or name its path with --binary.`,
  );
}
