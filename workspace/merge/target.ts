import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { mainCheckoutTop } from '../../registry/checkout.ts';
import { ForksError, usageError } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';
import { someOf } from '../../system/text.ts';
import { type Checkout, FORK_BRANCHES, listCheckouts, withRepoLock } from '../folders.ts';
import type { Git } from '../git.ts';
import { moveCheckout } from './move-checkout.ts';

const CHOOSE_ANOTHER = 'or choose another branch with --into.';

/** Where forks land. */
export interface Target {
  readonly branch: string;
  readonly repo: Git;
  tip(): Promise<string>;
  /** Moves the branch, unless somebody else has moved it from `from` meanwhile. */
  advance(from: string, to: string): Promise<boolean>;
}

export class TargetBranch implements Target {
  readonly branch: string;
  readonly repo: Git;

  private constructor(branch: string, repo: Git) {
    this.branch = branch;
    this.repo = repo;
  }

  /** Creates the branch from the caller's HEAD if it is new. Refuses one that could not be moved. */
  static async open(
    repo: Git,
    given: string | undefined,
    cwd: string,
    isDryRun = false,
  ): Promise<{ target: Target; warnings: string[] }> {
    const { caller, branch } = await chooseBranch(repo, given, cwd);
    if (isDryRun) return TargetBranch.#imagine(repo, caller, branch);
    const target = new TargetBranch(branch, repo);
    await withRepoLock(repo, async () => {
      await target.#cleanCheckout();
      if (await repo.tipOf(branch)) return;
      await caller.run('update-ref', '--create-reflog', `refs/heads/${branch}`, 'HEAD', '');
    });
    return { target, warnings: [] };
  }

  /** For a dry run: a target that moves in memory alone, and what would stop the real one. */
  static async #imagine(repo: Git, caller: Git, branch: string) {
    let tip = (await repo.tipOf(branch)) ?? (await caller.run('rev-parse', 'HEAD')).trim();
    const target: Target = {
      branch,
      repo,
      tip: async () => tip,
      async advance(_from, to) {
        tip = to;
        return true;
      },
    };
    try {
      await withRepoLock(repo, () => new TargetBranch(branch, repo).#cleanCheckout());
      return { target, warnings: [] };
    } catch (error) {
      if (!(error instanceof ForksError) || error.code !== 'checkout_dirty') throw error;
      return { target, warnings: [`A real merge would be refused: ${error.message}`] };
    }
  }

  async tip(): Promise<string> {
    const tip = await this.repo.tipOf(this.branch);
    if (tip !== null) return tip;
    throw new ForksError(
      'no_branch',
      `The branch ${this.branch} was deleted during the merge.`,
      'Run the command again to make it anew.',
    );
  }

  advance(from: string, to: string): Promise<boolean> {
    return withRepoLock(this.repo, async () => {
      if ((await this.tip()) !== from) return false;
      // Stopped half way, git would leave the user's checkout between two commits.
      const checkout = (await this.#cleanCheckout())?.limited({ signal: undefined });
      const ref = `refs/heads/${this.branch}`;
      try {
        // Each of these refuses by itself if the branch has gone another way.
        if (checkout) await moveCheckout(checkout, this.branch, from, to);
        else
          await this.repo.run('update-ref', '--create-reflog', '-m', 'forks merge', ref, to, from);
        return true;
      } catch (error) {
        if ((await this.tip()) === from) throw error;
        return false;
      }
    });
  }

  /** The checkout that has the branch, if any. It must have nothing in progress. */
  async #cleanCheckout(): Promise<Git | null> {
    const checkouts = await listCheckouts(this.repo);
    const isPresent = ({ path }: Checkout) => existsSync(join(path, '.git'));
    const [main] = checkouts;
    if (main?.branch === this.branch && !isPresent(main)) {
      // Moving the branch without its files would make the next commit there undo the merge.
      throw this.#inUse('is checked out in a folder that git cannot name', 'Go to that folder');
    }
    for (const { path, branch } of checkouts.filter(isPresent)) {
      const git = this.repo.inWorktree(path);
      if (branch === null && (await isRebasing(git, this.branch))) {
        throw this.#inUse(`is being rebased in ${path}`, 'Finish the rebase');
      }
      if (branch !== this.branch) continue;
      const files = await git.uncommittedFiles('no');
      if (files.length === 0) return git;
      throw this.#inUse(
        `is checked out in ${path}, with uncommitted changes in ${someOf(files)}`,
        'Commit or stash them',
      );
    }
    return null;
  }

  #inUse(problem: string, remedy: string): ForksError {
    return new ForksError(
      'checkout_dirty',
      `${this.branch} ${problem}.`,
      `${remedy} and run the command again, ${CHOOSE_ANOTHER}`,
    );
  }
}

export async function chooseBranch(repo: Git, given: string | undefined, cwd: string) {
  const isCalledInside = mainCheckoutTop(cwd) === mainCheckoutTop(repo.cwd);
  const caller = isCalledInside ? repo.at(cwd) : repo;
  const branch = given ?? (await caller.currentBranch());
  if (branch === null) throw usageError('merge', 'HEAD is detached, so give --into BRANCH.');
  await assertUsable(repo, branch);
  return { caller, branch };
}

async function assertUsable(repo: Git, branch: string): Promise<void> {
  // Git would expand a name such as @{-1}, so it must come back unchanged.
  const { stdout } = await repo.try('check-ref-format', '--branch', branch);
  if (stdout.trimEnd() !== branch || branch === '@' || branch.startsWith('refs/')) {
    throw usageError('merge', `"${branch}" is not a branch name.`);
  }
  if (`${branch}/`.startsWith(FORK_BRANCHES)) {
    throw usageError(
      'merge',
      `${FORK_BRANCHES} is for the forks' own branches. Give another --into.`,
    );
  }
}

/** Git shows such a checkout as detached, and will set the branch when the rebase ends. */
async function isRebasing(git: Git, branch: string): Promise<boolean> {
  for (const file of ['rebase-merge/head-name', 'rebase-apply/head-name']) {
    const path = await git.ownPath(file).catch(() => null);
    if (path && readIfPresent(path)?.trim() === `refs/heads/${branch}`) return true;
  }
  return false;
}
