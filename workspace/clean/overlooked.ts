import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { orNull } from '../../system/errors.ts';
import type { Git } from '../git.ts';

/** In `git ls-files -v --stage`: a file under `--assume-unchanged` or `--skip-worktree`. */
const OVERLOOKED = /^[a-zS] 100\d+ (\w+) 0\t(.*)/s;

/** The edited files that `git status` has been told not to look at. */
export async function overlookedEdits(git: Git): Promise<string[]> {
  const edited: string[] = [];
  for (const entry of await git.list('ls-files', '-v', '--stage', '-z')) {
    const [, object, file] = entry.match(OVERLOOKED) ?? [];
    // A sparse checkout flags the files that it leaves out.
    if (file === undefined || !orNull(() => lstatSync(join(git.cwd, file)).isFile())) continue;
    if ((await git.run('hash-object', '--', file)).trim() !== object) edited.push(file);
  }
  return edited;
}
