// Removing a fork's worktree and branch, when nothing would be lost with them.
import * as v from 'valibot';
import { isOpen } from '../registry/open-sessions.ts';
import { latestResult } from '../registry/result.ts';
import { ForksError } from '../system/errors.ts';
import { discardWorktree, FORK_BRANCHES, listCheckouts, withRepoLock } from './folders.ts';
import type { ForkBranch } from './fork-branch.ts';
import { someFiles } from './wording.ts';

export const RemovedSchema = v.object({
  name: v.string(),
  branch: v.string(),
  /** Where the branch stood. `git branch NEW COMMIT` brings it back, until git collects it. */
  commit: v.nullable(v.string()),
  /** It held unmerged or uncommitted work. */
  discarded: v.optional(v.literal(true)),
});
export type Removed = v.InferOutput<typeof RemovedSchema>;

export const KeptSchema = v.object({
  name: v.string(),
  reason: v.picklist([
    'unfinished',
    'open',
    'checked_out',
    'unmerged',
    'uncommitted',
    'git_failed',
  ]),
  reason_detail: v.string(),
});
export type Kept = v.InferOutput<typeof KeptSchema>;
type Objection = Omit<Kept, 'name'>;

export interface RemovalOptions {
  discard: boolean;
  isDryRun: boolean;
}

export async function removeFork(
  fork: ForkBranch,
  options: RemovalOptions,
): Promise<Removed | Kept> {
  try {
    return await withRepoLock(fork.repo, () => removeIfSafe(fork, options));
  } catch (error) {
    if (!(error instanceof ForksError) || error.code !== 'git_failed') throw error;
    return { name: fork.name, reason: 'git_failed', reason_detail: error.message };
  }
}

async function removeIfSafe(fork: ForkBranch, options: RemovalOptions): Promise<Removed | Kept> {
  const { name, repo, worktree } = fork;
  const use = await useOf(fork);
  if (use) return { name, ...use };
  const commit = await repo.tipOf(worktree.branch);
  const isUnmerged = commit !== null && !(await isMerged(fork, commit));
  const risk: Objection | null = isUnmerged
    ? { reason: 'unmerged', reason_detail: "It has commits that are only on forks' branches." }
    : await riskInFolder(fork);
  if (risk && !options.discard) return { name, ...risk };

  const removed = { name, branch: worktree.branch, commit, discarded: risk !== null || undefined };
  if (options.isDryRun) return removed;
  // Unforced, git looks once more, and refuses a worktree that is locked or holds a repository.
  if (fork.hasFolder() && !options.discard) await repo.run('worktree', 'remove', worktree.path);
  else await discardWorktree(repo, worktree.path);
  if (commit !== null) {
    fork.record({ last_tip: isUnmerged ? null : commit });
    // This fails if the branch has moved since we looked.
    await repo.run('update-ref', '-d', `refs/heads/${worktree.branch}`, commit);
  }
  fork.record({ state: 'removed' });
  return removed;
}

/** What not even `--discard-unmerged` overrides. */
async function useOf({ run, name, repo, worktree }: ForkBranch): Promise<Objection | null> {
  const elsewhere = (await listCheckouts(repo)).find(
    ({ path, branch }) => branch === worktree.branch && path !== worktree.path,
  );
  if (!latestResult(run, name)) {
    return { reason: 'unfinished', reason_detail: 'It has not finished.' };
  }
  if (isOpen(run, name)) {
    return { reason: 'open', reason_detail: "It is open in the agent's own interface." };
  }
  if (!elsewhere) return null;
  return {
    reason: 'checked_out',
    reason_detail: `Its branch is checked out in ${elsewhere.path}.`,
  };
}

async function riskInFolder(fork: ForkBranch): Promise<Objection | null> {
  if (!fork.hasFolder()) return null;
  if (!fork.isCheckedOut()) {
    return { reason: 'uncommitted', reason_detail: 'Its worktree has lost its .git file.' };
  }
  const files = await fork.uncommittedFiles();
  if (files.length > 0) {
    return { reason: 'uncommitted', reason_detail: `Not committed: ${someFiles(files)}.` };
  }
  const head = await fork.git.commitOf('HEAD');
  if (head !== null && (await isMerged(fork, head))) return null;
  return { reason: 'unmerged', reason_detail: 'Its worktree has commits away from its branch.' };
}

/** Git is asked each time: a branch that a fork once landed on may have been deleted or reset. */
async function isMerged(fork: ForkBranch, commit: string): Promise<boolean> {
  const query = ['--format=%(objectname) %(refname:lstrip=2)', '--contains', commit, 'refs/heads'];
  const holders = (await fork.repo.run('for-each-ref', ...query)).split('\n').filter(Boolean);
  const borrowed = fork.work()?.borrowed.map((left) => `${left.commit} ${left.branch}`);
  return holders.some(
    (holder) => !holder.includes(` ${FORK_BRANCHES}`) && !borrowed?.includes(holder),
  );
}
