import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { orNull } from '../../system/errors.ts';
import type { Git } from '../git.ts';
import { unusualEntries } from '../index-entries.ts';

/** The edited files that `git status` has been told not to look at. */
export async function overlookedEdits(git: Git): Promise<string[]> {
  const edited: string[] = [];
  for (const { path, object, kind, isOverlooked } of await unusualEntries(git)) {
    if (kind !== 'file' || !isOverlooked) continue;
    // A sparse checkout flags the files that it leaves out.
    if (!orNull(() => lstatSync(join(git.cwd, path)).isFile())) continue;
    if ((await git.run('hash-object', '--', path)).trim() !== object) edited.push(path);
  }
  return edited;
}
