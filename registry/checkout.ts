import { realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { readIfPresent, statIfPresent } from '../system/files.ts';
import { askProgram } from '../system/programs/capture.ts';

/** A file that tells the empty repository in a run folder from a real one. */
export const GUARD_MARK = 'forks-run';

const CONFIG_TIMEOUT_S = 60;

/** The top of the git checkout that holds this folder. Found without git, to start faster. */
export function checkoutTop(folder: string): string | null {
  const dotGit = join(folder, '.git');
  // Like git, we pass over a `.git` folder that is no repository. Sandboxes leave empty ones.
  const isRepository =
    statIfPresent(join(dotGit, 'HEAD')) && !statIfPresent(join(dotGit, GUARD_MARK));
  if (isRepository || statIfPresent(dotGit)?.isFile()) return folder;
  const parent = dirname(folder);
  return parent === folder ? null : checkoutTop(parent);
}

/** Like `checkoutTop`, but a linked worktree leads to the checkout that it belongs to. */
export function mainCheckoutTop(folder: string): string | null {
  const top = checkoutTop(folder);
  if (top === null || statIfPresent(join(top, '.git'))?.isDirectory()) return top;

  const common = commonGitFolder(top);
  // A submodule has a pointer too, but shares its git folder with no other checkout.
  if (common === gitFolder(top)) return top;
  if (basename(common) === '.git') return dirname(common);
  return projectOfBare(common) ?? configuredCheckout(common) ?? common;
}

/** In a `.bare` layout, the folder that holds the repository and has a `.git` file that names it. */
export function projectOfBare(repository: string): string | null {
  const project = dirname(repository);
  const isNamed = basename(repository) !== '.git' && gitFolder(project) === repository;
  return isNamed ? project : null;
}

/** The git folder that a checkout shares with all worktrees of its repository. */
export function commonGitFolder(top: string): string {
  const own = gitFolder(top);
  return resolve(own, readIfPresent(join(own, 'commondir'))?.trim() ?? '');
}

export function gitFolder(top: string): string {
  const dotGit = join(top, '.git');
  const text = statIfPresent(dotGit)?.isFile() ? readIfPresent(dotGit) : null;
  return resolve(top, text?.match(/^gitdir: (.+?)\r?$/m)?.[1] ?? '.git');
}

/** Ask before git runs there: the config of a git folder that an agent made could name programs. */
export function isWorktreeOf(repo: string, path: string): boolean {
  return withoutLinks(dirname(gitFolder(path))) === withoutLinks(worktreeRecords(repo));
}

/** Whether another repository has the folder on record as its worktree, as a copy of `repo` may. */
export function isWorktreeOfAnother(repo: string, path: string): boolean {
  const record = gitFolder(path);
  const dotGit = readIfPresent(join(record, 'gitdir'))?.trimEnd();
  const isOnRecord = dotGit !== undefined && resolve(record, dotGit) === join(path, '.git');
  return isOnRecord && !isWorktreeOf(repo, path);
}

/** The folder in which git keeps a record of each linked worktree. The repository may be bare. */
export function worktreeRecords(repo: string): string {
  return join(statIfPresent(join(repo, '.git')) ? commonGitFolder(repo) : repo, 'worktrees');
}

/** A submodule's git folder lies in its superproject's, and names its checkout in `core.worktree`. */
export function configuredCheckout(common: string): string | null {
  const args = [`--git-dir=${common}`, 'config', '--get', 'core.worktree'];
  const options = { cwd: common, env: process.env, timeoutS: CONFIG_TIMEOUT_S };
  const checkout = askProgram({ file: 'git', args }, options)?.trimEnd();
  return checkout ? resolve(common, checkout) : null;
}

/** The real path of something that need not exist. Git and the agents' rules go by real paths. */
export function withoutLinks(path: string): string {
  const parent = dirname(path);
  if (statIfPresent(path)) return realpathSync.native(path);
  return parent === path ? path : join(withoutLinks(parent), basename(path));
}

/** Whether a path is the folder, or lies in it. */
export function isWithin(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route.split(sep)[0] !== '..' && !isAbsolute(route);
}
