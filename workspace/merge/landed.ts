// Whether work has landed. Git is asked each time: the branch that it landed on may have been
// deleted or reset since.
import { readLanding } from '../../registry/landing.ts';
import { FORK_BRANCHES } from '../folders.ts';
import type { ForkBranch } from '../fork-branch.ts';
import type { Git } from '../git.ts';

/** Comparing files takes several git commands for each branch. */
const COMPARED_BRANCHES = 20;
const BRANCH_FORMAT = '--format=%(objectname) %(refname:lstrip=2)';

/** Whether a branch of the user's holds all of a fork's work up to this commit. */
export async function isMerged(fork: ForkBranch, commit: string): Promise<boolean> {
  const borrowed = fork.work()?.borrowed.map((left) => `${left.commit} ${left.branch}`);
  if (await isOnUsersBranch(fork.repo, commit, borrowed)) return true;

  const squashes = readLanding(fork.run, fork.name)?.squashes.filter(({ tip }) => tip === commit);
  if (!squashes?.length) return isStartOnMergedParents(fork, commit);
  for (const squash of squashes) {
    if (await isOnUsersBranch(fork.repo, squash.commit)) return true;
  }
  // A rebase gives the squashed commit another id.
  return haveFilesLanded(fork.repo, commit);
}

/** A fork that added nothing to its parents' work holds only their commits, squashed or not. */
async function isStartOnMergedParents(fork: ForkBranch, commit: string): Promise<boolean> {
  const parents = fork.parents();
  if (parents.length === 0 || commit !== fork.work()?.starts[0]) return false;
  for (const parent of parents) {
    const tip = await parent.tip();
    if (tip === null || !(await isMerged(parent, tip))) return false;
  }
  return true;
}

/** @param ignored Branches that do not count while they stand where given, as `COMMIT NAME`. */
export async function isOnUsersBranch(repo: Git, commit: string, ignored: string[] = []) {
  const holders = await usersBranches(repo, '--contains', commit);
  return holders.some((holder) => !ignored.includes(holder));
}

/** Whether a recent branch of the user's has every file that this commit changes, just as it is. */
export async function haveFilesLanded(repo: Git, commit: string): Promise<boolean> {
  const branches = await usersBranches(repo, '--sort=-committerdate');
  for (const branch of branches.slice(0, COMPARED_BRANCHES)) {
    const [tip = ''] = branch.split(' ');
    const base = await repo.try('merge-base', commit, tip);
    if (!base.ok) continue;
    const changed = await repo.changedFiles(base.stdout.trim(), commit);
    const different = new Set(await repo.changedFiles(commit, tip));
    if (changed.length > 0 && !changed.some((file) => different.has(file))) return true;
  }
  return false;
}

/** Each as `COMMIT NAME`. None for a commit that git has collected. */
async function usersBranches(repo: Git, ...flags: string[]): Promise<string[]> {
  const { stdout } = await repo.try('for-each-ref', BRANCH_FORMAT, ...flags, 'refs/heads');
  return stdout.split('\n').filter((line) => line && !line.includes(` ${FORK_BRANCHES}`));
}
