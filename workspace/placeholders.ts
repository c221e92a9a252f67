import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { listFolder, removeIfPresent } from '../system/files.ts';

const PLACEHOLDER_MODE = 0o444;

/**
 * While a command runs, Claude Code's sandbox covers each missing settings file, such as `.bashrc`,
 * with an empty read-only one. An agent that is killed leaves them. Git checks out no file so.
 */
export function removeSandboxPlaceholders(folder: string): void {
  const settings = join(folder, '.claude');
  const isOwnFolder = lstatSync(settings, { throwIfNoEntry: false })?.isDirectory();
  const paths = [
    ...listFolder(folder).flatMap((entry) => (entry.startsWith('.') ? [join(folder, entry)] : [])),
    ...(isOwnFolder ? listFolder(settings).map((entry) => join(settings, entry)) : []),
  ];
  for (const path of paths) {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > 0) continue;
    if ((stats.mode & 0o777) === PLACEHOLDER_MODE) removeIfPresent(path);
  }
}
