// Whether work has landed. Git is asked each time: the branch that it landed on may have been
// deleted or reset since.
import { readLanding } from '../../registry/landing.ts';
import type { ForkBranch } from '../fork-branch.ts';
import type { Git } from '../git.ts';
import type { Branch } from '../survey.ts';

/** Comparing files takes several git commands for each branch. */
const COMPARED_BRANCHES = 20;
/** Windows allows 32,767 characters in a command line. */
const BRANCHES_PER_COMMAND = 400;

/** Whether one of these branches holds all of a fork's work up to this commit. */
export async function isMerged(
  fork: ForkBranch,
  commit: string,
  branches: Branch[],
): Promise<boolean> {
  const borrowed = fork.work()?.borrowed ?? [];
  const isBorrowed = ({ name, tip }: Branch) =>
    borrowed.some((left) => left.branch === name && left.commit === tip);
  if (
    await isOnBranch(
      fork.repo,
      commit,
      branches.filter((one) => !isBorrowed(one)),
    )
  )
    return true;
  const squashes = readLanding(fork.run, fork.name)?.squashes.filter(({ tip }) => tip === commit);
  if (!squashes?.length) return isStartOnMergedParents(fork, commit, branches);
  for (const squash of squashes) {
    if (await isOnBranch(fork.repo, squash.commit, branches)) return true;
  }
  // A rebase gives the squashed commit another id.
  return haveFilesLanded(fork.repo, commit, branches);
}

/** A fork that added nothing to its parents' work holds only their commits, squashed or not. */
async function isStartOnMergedParents(
  fork: ForkBranch,
  commit: string,
  branches: Branch[],
): Promise<boolean> {
  const parents = fork.parents();
  if (parents.length === 0 || commit !== fork.work()?.starts[0]) return false;
  for (const parent of parents) {
    const tip = await parent.tip();
    if (tip === null || !(await isMerged(parent, tip, branches))) return false;
  }
  return true;
}

/** False for a commit that git has collected. */
export async function isOnBranch(repo: Git, commit: string, branches: Branch[]): Promise<boolean> {
  for (let start = 0; start < branches.length; start += BRANCHES_PER_COMMAND) {
    const tips = branches.slice(start, start + BRANCHES_PER_COMMAND).map(({ tip }) => tip);
    const { ok, stdout } = await repo.try(
      'rev-list',
      '--max-count=1',
      commit,
      '--not',
      ...tips,
      '--',
    );
    if (ok && stdout === '') return true;
  }
  return false;
}

/** Whether a recent one of the branches has every file that this commit changes, just as it is. */
export async function haveFilesLanded(
  repo: Git,
  commit: string,
  branches: Branch[],
): Promise<boolean> {
  for (const { tip } of branches.slice(0, COMPARED_BRANCHES)) {
    const base = await repo.try('merge-base', commit, tip);
    if (!base.ok) continue;
    const changed = await repo.changedFiles(base.stdout.trim(), commit);
    const different = new Set(await repo.changedFiles(commit, tip));
    if (changed.length > 0 && !changed.some((file) => different.has(file))) return true;
  }
  return false;
}
