import path from 'node:path';
import { ForksError } from '../../system/errors.ts';

/** Makes a user's path absolute. On Windows it also reads Git Bash's `/c/dir` as `C:\dir`. */
export function resolvePath(given: string, cwd: string, system: string = process.platform): string {
  if (system !== 'win32') return path.resolve(cwd, given);

  const drivePath = given.match(/^\/(?:cygdrive\/)?([A-Za-z])(\/.*)?$/);
  if (drivePath) return path.win32.resolve(`${drivePath[1]?.toUpperCase()}:${drivePath[2] ?? '/'}`);
  if (/^\/(?!\/)/.test(given)) {
    throw new ForksError(
      'bad_path',
      `${given} is a Git Bash path, and only Git Bash knows where it leads.`,
      'Pass the Windows path, which `cygpath -w` prints.',
    );
  }
  return path.win32.resolve(cwd, given);
}
