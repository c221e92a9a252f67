import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodeText } from '../system/decode.ts';
import { orNull } from '../system/errors.ts';
import { removeIfPresent } from '../system/files.ts';
import { secretFileTest } from '../system/secret-files.ts';
import { someOf } from '../system/text.ts';
import { withHistory } from './change.ts';
import { mergeCommit, openConflicts } from './conflicts.ts';
import { findCopies, readCopies } from './copies.ts';
import type { ForkBranch } from './fork-branch.ts';
import type { Git } from './git.ts';
import { unpreparedFiles } from './ignored.ts';
import { isLockFileOf } from './lock-files.ts';
import { signHead, wantsSignatures } from './signing.ts';

/**
 * Saves what an agent has left, and records whether that worked. Returns the conflicts in its way.
 * @param edited The files that it wrote with an editing tool, from the top of the worktree.
 */
export async function commitLeftovers(
  fork: ForkBranch,
  job: string,
  edited: string[],
): Promise<string[]> {
  fork.record({ state: 'unsaved' });
  const conflicts = await commitUnlessInConflict(fork, job, { edited });
  if (conflicts.length === 0) fork.record({ state: 'saved' });
  return conflicts;
}

/** Commits what a check did to the files that the fork changed, as a formatter does, and to their lock files. */
export async function commitCheckEdits(fork: ForkBranch, job: string): Promise<boolean> {
  const generated = (await fork.generated.list()).map(({ path }) => path);
  const change = generated.length > 0 ? await fork.change() : null;
  if (change === null) return false;
  const files = await fork.repo.changedFiles(change.base, change.tip);
  const lockFiles = generated.filter((path) => isLockFileOf(path, files));
  if (!(await fork.generated.takeAsWork([...files, ...lockFiles]))) return false;
  const body = `What the check of ${job} changed in the fork's own files.`;
  const conflicts = await commitUnlessInConflict(fork, job, { body });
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
  { body = `Work of ${job}.`, edited = [] }: { body?: string; edited?: string[] } = {},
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
  await stageIgnoredEdits(git, edited);
  await leaveOutCopies(fork);
  const hasCommitted = await commitStaged(git, `${fork.fork.title()}\n\n${body}`);
  if (hasCommitted && wantsSignatures(git)) await signHead(git);
  if (hasStrayed) await returnToBranch(fork, job);
  return [];
}

/** False if there is nothing to commit. A merge that changes no file is concluded all the same. */
async function commitStaged(git: Git, message: string): Promise<boolean> {
  try {
    await git.run('commit', '--quiet', '--cleanup=whitespace', `--message=${message}`);
    return true;
  } catch (error) {
    const isUnchanged = (await git.try('diff-index', '--cached', '--quiet', 'HEAD', '--')).ok;
    if (isUnchanged && (await git.commitOf('MERGE_HEAD')) === null) return false;
    throw error;
  }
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
  await git.run('add', '--all', ...((await isSparse(git)) ? ['--sparse'] : []));
  await generated.unstage(leftOut);
}

async function isSparse(git: Git): Promise<boolean> {
  if (!existsSync(await git.ownPath('info/sparse-checkout'))) return false;
  return (await git.try('config', '--type=bool', 'core.sparseCheckout')).stdout.trim() === 'true';
}

/** A pattern such as `lib/` also ignores source that an agent writes. What its commands write is disposable. */
async function stageIgnoredEdits(git: Git, edited: string[]): Promise<void> {
  if (edited.length === 0) return;
  const ignored = (await unpreparedFiles(git)).filter((path) => edited.includes(path));
  if (ignored.length === 0) return;
  const isSecret = secretFileTest(git.env);
  const textOf = (path: string) => orNull(() => decodeText(readFileSync(join(git.cwd, path))));
  const work = ignored.filter((path) => !isSecret(path, textOf(path)));
  await git.feed(work, 'update-index', '--add', '-z', '--stdin');
}

async function leaveOutCopies(fork: ForkBranch): Promise<void> {
  const { git, generated } = fork;
  if (Object.keys(readCopies(git).files).length === 0) return;
  const head = await git.headCommit();
  const base = await fork.baseOf(head);
  const lastSaved = fork.work()?.tips.at(-1);
  const saved = lastSaved && (await git.isAncestor(lastSaved, head)) ? lastSaved : base;
  const { staged, isCommitted } = await findCopies(git, [saved, base]);
  // The agent's own commits give way to one, or the copy would stay in their history.
  if (isCommitted) await git.run('update-ref', 'HEAD', await withHistory(git, saved, [base]));
  if (staged.length > 0) await generated.unstage(await generated.add(staged));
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
