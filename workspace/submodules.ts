import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { listFolder } from '../system/files.ts';
import type { Git } from './git.ts';
import { unusualEntries } from './index-entries.ts';

export interface Submodule {
  folder: string;
  commit: string;
}

/** The folders for which git keeps only a pointer to another repository's commit. */
export async function listSubmodules(git: Git): Promise<Submodule[]> {
  return (await unusualEntries(git))
    .filter(({ kind, isInConflict }) => kind === 'submodule' && !isInConflict)
    .map(({ path, object }) => ({ folder: path, commit: object }));
}

/** Git in a checkout's submodule. Null if that is not checked out. */
export function inSubmodule(git: Git, folder: string): Git | null {
  const path = join(git.cwd, folder);
  return existsSync(join(path, '.git')) ? git.inWorktree(path) : null;
}

/** The submodules that hold files or commits which `git status` does not show, and nobody else has. */
export async function submodulesWithOwnWork(git: Git, checkout: Git): Promise<string[]> {
  const folders: string[] = [];
  for (const { folder } of await listSubmodules(git)) {
    const submodule = inSubmodule(git, folder);
    // Git does not look into the folder of a submodule that is not checked out.
    const hasOwnWork = submodule
      ? await hasOwnCommits(submodule, inSubmodule(checkout, folder))
      : listFolder(join(git.cwd, folder)).length > 0;
    if (hasOwnWork) folders.push(folder);
  }
  return folders;
}

/** Whether it has commits that it has not pushed, and that the user's copy has not fetched. */
export async function hasOwnCommits(submodule: Git, usersCopy: Git | null): Promise<boolean> {
  const query = ['--max-count=1', 'HEAD', '--branches', '--not', '--remotes', '--tags', '--'];
  const { ok, stdout } = await submodule.try('rev-list', ...query);
  const commit = stdout.trim();
  return !ok || (commit !== '' && !(await usersCopy?.commitOf(commit)));
}
