// Node's standard streams take a tenth of a command's time to set up. A reply to a program needs none.

import { fstatSync, statSync, writeSync } from 'node:fs';
import { isatty } from 'node:tty';
import { orNull, systemCode } from '../../system/errors.ts';

export const FD = { input: 0, output: 1, errors: 2 } as const;

export function isTerminal(fd: number): boolean {
  const stats = orNull(() => fstatSync(fd));
  if (stats?.isFIFO() || stats?.isSocket() || stats?.isFile()) return false;
  // An agent's shell reads from /dev/null.
  const isNull = stats?.rdev && stats.rdev === orNull(() => statSync('/dev/null').rdev);
  return !isNull && isatty(fd);
}

/** Writes what standard output takes without a stream, and returns the rest. */
export function writeAtOnce(text: string): Buffer {
  const bytes = Buffer.from(text);
  try {
    return bytes.subarray(writeSync(FD.output, bytes));
  } catch (error) {
    if (systemCode(error) === 'EAGAIN') return bytes;
    throw error;
  }
}
