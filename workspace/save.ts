import { taskTitle } from '../registry/task-title.ts';
import { removeIfPresent } from '../system/files.ts';
import { someOf } from '../system/text.ts';
import { mergeCommit, openConflicts } from './conflicts.ts';
import type { ForkBranch } from './fork-branch.ts';
import type { Git } from './git.ts';
import { signHead, wantsSignatures } from './signing.ts';

/** Saves what an agent has left, and records whether that worked. Returns the conflicts in its way. */
export async function commitLeftovers(fork: ForkBranch, job: string): Promise<string[]> {
  fork.record({ state: 'unsaved' });
  const conflicts = await commitUnlessInConflict(fork, job);
  if (conflicts.length === 0) fork.record({ state: 'saved' });
  return conflicts;
}

/** Commits what a check, such as a formatter, did to the files that the fork changed. */
export async function commitCheckEdits(fork: ForkBranch, job: string): Promise<boolean> {
  const tip = (await fork.generated.list()).length > 0 ? await fork.tip() : null;
  if (tip === null) return false;
  const files = await fork.repo.changedFiles(await fork.start(tip), tip);
  const body = `What the check of ${job} changed in the fork's own files.`;
  if (!(await fork.generated.adopt(files))) return false;
  const conflicts = await commitUnlessInConflict(fork, job, body);
  if (conflicts.length > 0) throw new Error(`conflicts are left in ${someOf(conflicts)}.`);
  return true;
}

/**
 * Commits the work in a fork's worktree, and brings it onto the fork's branch. Returns false, and
 * changes nothing, while conflicts are open there. It can be repeated.
 */
export async function saveWork(fork: ForkBranch, job: string): Promise<boolean> {
  return (await commitUnlessInConflict(fork, job)).length === 0;
}

/** Returns the files in conflict. */
async function commitUnlessInConflict(
  fork: ForkBranch,
  job: string,
  body = `Work of ${job}.`,
): Promise<string[]> {
  const { git, worktree } = fork;
  await fork.assertUsable();
  await removeStaleLocks(fork);
  const conflicts = await fork.generated.without(await openConflicts(git));
  if (conflicts.length > 0) return conflicts;

  const current = await git.currentBranch();
  const hasStrayed = current !== worktree.branch;
  if (hasStrayed && current !== null) await detachFrom(fork, current);
  await stageWork(fork);
  const hasChanges = !(await git.try('diff-index', '--cached', '--quiet', 'HEAD', '--')).ok;
  // A merge that was mended in favour of our side changes no file, but must be concluded too.
  if (hasChanges || (await git.commitOf('MERGE_HEAD'))) {
    const author = await git.withIdentity();
    const message = `--message=${taskTitle(fork.run, fork.name)}\n\n${body}`;
    await author.run('commit', '--quiet', '--allow-empty', '--cleanup=whitespace', message);
    if (wantsSignatures(git)) await signHead(git);
  }
  if (hasStrayed) await returnToBranch(fork, job);
  return [];
}

/** Merges a commit into the HEAD of one of a fork's worktrees. Returns the files in conflict. */
export async function mergeAndSign(git: Git, commit: string, message: string): Promise<string[]> {
  const before = await git.commitOf('HEAD');
  const conflicts = await mergeCommit(git, commit, message);
  const after = await git.commitOf('HEAD');
  if (after !== before && after !== commit && wantsSignatures(git)) await signHead(git);
  return conflicts;
}

/** The same in the worktree that the agent uses, where generated paths may be in the way. */
export async function mergeIntoFork(
  fork: ForkBranch,
  commit: string,
  message: string,
): Promise<string[]> {
  await fork.generated.makeWayFor(commit);
  return mergeAndSign(fork.git, commit, message);
}

async function stageWork(fork: ForkBranch): Promise<void> {
  const { git, generated } = fork;
  let leftOut = await generated.list();
  if (leftOut.length > 0 && fork.work()?.state !== 'unsaved') {
    // No agent has been here since the last save, so it was the user who committed any of them.
    const uncommitted = new Set(await git.uncommittedFiles());
    leftOut = leftOut.filter(({ path }) => uncommitted.has(path));
  }
  generated.keepOnly(leftOut);
  // Older versions of git lack the flag, so only a sparse checkout gets it.
  const sparse = await git.try('config', '--type=bool', 'core.sparseCheckout');
  await git.run('add', '--all', ...(sparse.stdout.trim() === 'true' ? ['--sparse'] : []));
  await generated.unstage(leftOut);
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
  const conflicts = tip === null ? [] : await mergeIntoFork(fork, tip, `Join the work of ${job}`);
  if (conflicts.length === 0) {
    await git.run('update-ref', `refs/heads/${worktree.branch}`, 'HEAD', tip ?? '');
  } else {
    await git.run('merge', '--abort');
    await git.run('update-ref', `refs/heads/${strayBranch(fork, job)}`, 'HEAD');
  }
  await git.run('checkout', '--quiet', worktree.branch, '--');
}
