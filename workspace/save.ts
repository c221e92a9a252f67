import { removeIfPresent } from '../system/files.ts';
import { mergeCommit, openConflicts } from './conflicts.ts';
import type { ForkBranch } from './fork-branch.ts';

/**
 * Commits what is in a fork's worktree, and brings it onto the fork's branch. Returns false, and
 * changes nothing, while conflicts are open there. It can be repeated.
 */
export async function saveWork(fork: ForkBranch, job: string): Promise<boolean> {
  const { git, worktree } = fork;
  await removeStaleLocks(fork);
  if ((await openConflicts(git)).length > 0) return false;

  const current = await git.currentBranch();
  const hasStrayed = current !== worktree.branch;
  if (hasStrayed && current !== null) await detachFrom(fork, current);
  // Older versions of git lack the flag, so only a sparse checkout gets it.
  const sparse = await git.try('config', '--type=bool', 'core.sparseCheckout');
  await git.run('add', '--all', ...(sparse.stdout.trim() === 'true' ? ['--sparse'] : []));
  const hasChanges = !(await git.try('diff-index', '--cached', '--quiet', 'HEAD', '--')).ok;
  // A merge that was mended in favour of our side changes no file, but must be concluded too.
  if (hasChanges || (await git.commitOf('MERGE_HEAD'))) {
    const author = await git.withIdentity();
    await author.run('commit', '--quiet', '--allow-empty', '--message', `Work of ${job}`);
  }
  if (hasStrayed) await returnToBranch(fork, job);
  return true;
}

/** Holds what a job did away from its branch, if that conflicts with what it did on it. */
export function strayBranch({ worktree }: ForkBranch, job: string): string {
  return `${worktree.branch}${job.slice(job.indexOf('.'))}-stray`;
}

/** The job's processes have been swept, so these can only be from a git that was killed. */
async function removeStaleLocks({ git, worktree }: ForkBranch): Promise<void> {
  const locks = ['index.lock', 'HEAD.lock', `refs/heads/${worktree.branch}.lock`];
  const paths = await Promise.all(locks.map((lock) => git.ownPath(lock)));
  for (const path of paths) removeIfPresent(path);
}

/** The branch that the agent switched to may be the user's, and must not get our commit. */
async function detachFrom(fork: ForkBranch, branch: string): Promise<void> {
  const commit = await fork.git.tipOf(branch);
  if (commit) fork.record({ borrowed: [...(fork.work()?.borrowed ?? []), { branch, commit }] });
  const head = commit ?? (await fork.tip()) ?? fork.worktree.from;
  await fork.git.run('update-ref', '--no-deref', 'HEAD', head);
}

async function returnToBranch(fork: ForkBranch, job: string): Promise<void> {
  const { git, worktree } = fork;
  const tip = await git.tipOf(worktree.branch);
  const conflicts = tip === null ? [] : await mergeCommit(git, tip, `Join the work of ${job}`);
  if (conflicts.length === 0) {
    await git.run('update-ref', `refs/heads/${worktree.branch}`, 'HEAD', tip ?? '');
  } else {
    await git.run('merge', '--abort');
    await git.run('update-ref', `refs/heads/${strayBranch(fork, job)}`, 'HEAD');
  }
  await git.run('checkout', '--quiet', worktree.branch, '--');
}
