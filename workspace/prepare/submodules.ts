// Fills a worktree's submodules from the checkout's own, so it needs no network and no login.
import { mkdirSync, promises } from 'node:fs';
import { dirname, join } from 'node:path';
import { digest } from '../../system/digest.ts';
import { listFolder } from '../../system/files.ts';
import type { Git } from '../git.ts';
import { hasOwnCommits, inSubmodule, listSubmodules, type Submodule } from '../submodules.ts';

/** Marks a commit as one that the user's copy has, although none of its branches may hold it. */
const FILLED_REF = 'refs/remotes/checkout/filled';
/** The source is the user's own folder, and not a URL that a `.gitmodules` names. */
const FROM_FOLDER = ['-c', 'protocol.file.allow=always'];

/** Returns the submodules that the checkout could not supply. It can be repeated. */
export async function fillSubmodules(checkout: Git, worktree: Git): Promise<string[]> {
  const missing: string[] = [];
  for (const submodule of await listSubmodules(worktree)) {
    const { folder, commit } = submodule;
    const source = inSubmodule(checkout, folder);
    const present = inSubmodule(worktree, folder);
    if (source && (await source.commitOf(commit))) {
      const filled = await fillOne(source, worktree, submodule);
      const inner = filled ? await fillSubmodules(source, filled) : [];
      missing.push(...inner.map((path) => `${folder}/${path}`));
    } else if ((await present?.commitOf('HEAD')) !== commit) {
      missing.push(folder);
    }
  }
  return missing;
}

/** Undoes all changes to their files, ignored ones too. Only for a worktree that holds nobody's work. */
export async function resetSubmodules(worktree: Git): Promise<void> {
  for (const { folder } of await listSubmodules(worktree)) {
    const submodule = inSubmodule(worktree, folder);
    if (!submodule) continue;
    await submodule.run('reset', '--hard', '--quiet');
    await submodule.run('clean', '--quiet', '--force', '--force', '-d', '-x');
    await resetSubmodules(submodule);
  }
}

/** Null where somebody's work is in the way. */
async function fillOne(
  source: Git,
  worktree: Git,
  { folder, commit }: Submodule,
): Promise<Git | null> {
  const present = inSubmodule(worktree, folder);
  if (!present && listFolder(join(worktree.cwd, folder)).length > 0) return null;
  if ((await present?.commitOf('HEAD')) === commit) return present;
  if (present && (await hasOwnCommits(present, source))) return null;

  const git = present ?? (await cloneInto(source, worktree, folder));
  if ((await git.commitOf(commit)) === null) {
    const flags = ['--quiet', '--no-tags', '--no-recurse-submodules', '--update-shallow'];
    await git.run(...FROM_FOLDER, 'fetch', ...flags, '--', source.cwd, commit);
  }
  const checkOut = ['checkout', '--quiet', '--detach', commit, '--'];
  // In one that was there, git refuses if that would overwrite a change.
  if (!present) await git.run(...checkOut);
  else if (!(await git.try(...checkOut)).ok) return null;
  await git.run('update-ref', FILLED_REF, commit);
  return git;
}

/** Its git folder lies in the worktree's own, so it goes with that, and a sandbox cannot write it. */
async function cloneInto(source: Git, worktree: Git, folder: string): Promise<Git> {
  const path = join(worktree.cwd, folder);
  const gitFolder = await worktree.ownPath(`modules/${digest(folder)}`);
  await promises.rm(gitFolder, { recursive: true, force: true, maxRetries: 5 });
  mkdirSync(dirname(gitFolder), { recursive: true });
  const flags = ['--quiet', '--no-checkout', '--origin=origin', `--separate-git-dir=${gitFolder}`];
  await worktree.run(...FROM_FOLDER, 'clone', ...flags, '--', source.cwd, path);

  const git = worktree.inWorktree(path);
  const url = (await source.try('config', 'remote.origin.url')).stdout.trim();
  if (url !== '') await git.run('config', 'remote.origin.url', url);
  return git;
}
