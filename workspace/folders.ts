// Adding, listing and removing the worktrees of a repository.
import { existsSync, linkSync, mkdirSync, promises } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  commonGitFolder,
  configuredCheckout,
  gitFolder,
  isWorktreeOfAnother,
} from '../registry/checkout.ts';
import {
  forgetWorktree,
  hasKnownWorktreesIn,
  pathWhileDeleting,
} from '../registry/worktree-places.ts';
import { ForksError, messageOf, systemCode } from '../system/errors.ts';
import { listFolder, rename } from '../system/files.ts';
import type { Git } from './git.ts';
import { ToolCaches } from './tool-caches.ts';

/** Where forks' own branches are. What is only there counts as unmerged. */
export const FORK_BRANCHES = 'forks/';

const STALE_LOCK_MS = 5000;
/** The holder may be deleting a large folder. */
const LOCK_PATIENCE_MS = 5 * 60_000;
const LOCK_PAUSE_MS = 15;
const ADD_ATTEMPTS = 4;
const ADD_PAUSE_MS = 200;

/**
 * Git can fail when it reads a worktree that another git is still registering, so all runs of a
 * repository take turns. The lock can be lost, so a section must also be harmless without it.
 */
export async function withRepoLock<T>(repo: Git, section: () => Promise<T>): Promise<T> {
  const release = await lockRepo(repo);
  try {
    return await section();
  } finally {
    await release().catch(() => {});
  }
}

async function lockRepo(repo: Git): Promise<() => Promise<void>> {
  const { lock } = await import('proper-lockfile');
  const isAtTop = existsSync(join(gitFolder(repo.cwd), 'HEAD'));
  const common = isAtTop
    ? commonGitFolder(repo.cwd)
    : (await repo.run('rev-parse', '--git-common-dir')).trimEnd();
  const path = resolve(repo.cwd, common, 'forks');
  for (const deadline = performance.now() + LOCK_PATIENCE_MS; performance.now() < deadline; ) {
    try {
      return await lock(path, { realpath: false, stale: STALE_LOCK_MS, onCompromised() {} });
    } catch (error) {
      if (systemCode(error) !== 'ELOCKED') throw error;
    }
    await sleep(LOCK_PAUSE_MS * (0.5 + Math.random()));
    repo.limits.signal?.throwIfAborted();
  }
  throw new ForksError(
    'lock_timeout',
    `Another forks process holds ${path}.lock and does not release it.`,
    'Let it finish, then run the command again.',
  );
}

/** Puts a worktree with a detached HEAD at `path`, in place of whatever is there. */
export async function addWorktree(repo: Git, path: string, commit: string): Promise<Git> {
  for (let attempt = 1; ; attempt++) {
    try {
      await withRepoLock(repo, async () => {
        await removeFolder(repo, path);
        // The checkout may lie in a private folder, and its copy must be no easier to read.
        mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
        await repo.run('worktree', 'add', '--detach', '--no-checkout', path, commit);
      });
      break;
    } catch (error) {
      if (attempt === ADD_ATTEMPTS || repo.limits.signal?.aborted) throw error;
      await sleep(ADD_PAUSE_MS * attempt);
    }
  }
  // The slow part needs no lock.
  const git = repo.inWorktree(path);
  shareGitCryptKeys(path);
  await git.run('reset', '--hard', '--quiet');
  return git;
}

/** git-crypt looks for its keys in the worktree's own git folder, and its filter fails without them. */
function shareGitCryptKeys(worktree: string): void {
  const keys = join('git-crypt', 'keys');
  const [from, to] = [join(commonGitFolder(worktree), keys), join(gitFolder(worktree), keys)];
  for (const key of listFolder(from)) {
    mkdirSync(to, { recursive: true, mode: 0o700 });
    linkSync(join(from, key), join(to, key));
  }
}

/** Removes a worktree in any state. `git worktree prune` would also touch the user's own. */
export async function discardWorktree(repo: Git, path: string): Promise<void> {
  await removeFolder(repo, path);
  await forgetFolder(path, repo.env);
}

/** Call it once a worktree's folder is gone. */
export async function forgetFolder(path: string, env: NodeJS.ProcessEnv): Promise<void> {
  forgetWorktree(path, env);
  await new ToolCaches(path, env).remove();
  const parent = dirname(path);
  // Without it, a worktree that the user has deleted would look like one on an unmounted disk.
  if (listFolder(parent).length > 0 || hasKnownWorktreesIn(parent, env)) return;
  await promises.rmdir(parent).catch(() => {});
}

async function removeFolder(repo: Git, path: string): Promise<void> {
  if (isWorktreeOfAnother(repo.cwd, path)) {
    throw new ForksError(
      'not_removable',
      `${path} has become a worktree of another repository, ${commonGitFolder(path)}.`,
      'Run `forks clean` there.',
    );
  }
  await deleteFiles(path);
  await repo.try('worktree', 'remove', '--force', '--force', path);
}

/**
 * Renames the folder first, so that half a worktree is never taken for changed work. Windows refuses
 * the rename while a program is in the folder, which then stays whole. It can be repeated.
 */
export async function deleteFiles(path: string): Promise<void> {
  const renamed = pathWhileDeleting(path);
  const deleteRenamed = () => promises.rm(renamed, { recursive: true, force: true, maxRetries: 5 });
  try {
    await deleteRenamed();
    if (existsSync(path)) rename(path, renamed);
    await deleteRenamed();
  } catch (error) {
    throw new ForksError(
      'not_removable',
      `A worktree cannot be deleted: ${messageOf(error)}`,
      'Close the programs that use that path, or mend its permissions. Then run `forks clean`.',
    );
  }
}

export interface Checkout {
  path: string;
  /** Null on a detached HEAD. */
  branch: string | null;
  /** By `git worktree lock`. */
  isLocked: boolean;
}

/** The main checkout comes first. */
export async function listCheckouts(repo: Git): Promise<Checkout[]> {
  const listing = await repo.run('worktree', 'list', '--porcelain');
  const [main, ...linked] = listing.split('\n\n').flatMap((entry) => {
    const path = entry.match(/^worktree (.+)$/m)?.[1];
    const branch = entry.match(/^branch refs\/heads\/(.+)$/m)?.[1] ?? null;
    const isLocked = /^locked\b/m.test(entry);
    return path === undefined ? [] : [{ path: resolve(path), branch, isLocked }];
  });
  if (!main) return [];
  return [{ ...main, path: (await mainCheckoutOf(repo)) ?? main.path }, ...linked];
}

/** Git's list guesses it from the git folder, which in a submodule, for one, lies elsewhere. */
async function mainCheckoutOf(repo: Git): Promise<string | null> {
  const { ok, stdout } = await repo.try(
    'rev-parse',
    '--git-dir',
    '--git-common-dir',
    '--show-toplevel',
  );
  const [own, common = '', top] = stdout.split('\n', 3).map((path) => resolve(repo.cwd, path));
  return ok && own === common ? (top ?? null) : configuredCheckout(common);
}
