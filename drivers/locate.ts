import { isAbsolute, resolve } from 'node:path';
import { ForksError } from '../system/errors.ts';
import { findAt, findOnPath, isExecutable } from '../system/programs/resolve.ts';
import type { Driver, Surroundings } from './core/driver.ts';

export interface Located {
  binary: string;
  foundBy: string;
}

/** Links are kept, because installers delete the old version that one points to. */
export function locateAgent(driver: Driver, given: string | undefined, at: Surroundings): Located {
  if (given !== undefined) {
    const binary = /[\\/]/.test(given) ? findAt(resolve(at.cwd, given)) : findOnPath(given, at.env);
    if (binary !== null) return { binary, foundBy: '--binary' };
    throw binaryMissing(driver, `${given} is not an executable file.`);
  }

  const { programVariable } = driver.habits;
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

function binaryMissing(driver: Driver, message: string): ForksError {
  return new ForksError(
    'binary_missing',
    message,
    `${driver.installHint} Or name its path with --binary.`,
  );
}
