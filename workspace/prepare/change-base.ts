// Sets and moves the commit that a fork's change is based on.

import { startOf } from '../../registry/spec.ts';
import { someOf } from '../../system/text.ts';
import { withHistory } from '../change.ts';
import { addWorktree, discardWorktree, withRepoLock } from '../folders.ts';
import type { ForkBranch } from '../fork-branch.ts';
import type { Git } from '../git.ts';
import { markOutdated } from '../ignored.ts';
import { mergeAndSign, mergeIntoFork, saveWork } from '../save.ts';

/** For a fork whose commits git has collected. Null if it has no work to miss. */
export async function lastLandingOf(fork: ForkBranch): Promise<string | null> {
  const tip = fork.work()?.tips.at(-1);
  if (tip === undefined || tip === fork.work()?.bases.at(-1)) return null;
  const landing = fork.landings().findLast((landed) => landed.tip === tip);
  const commit = landing && (await fork.repo.commitOf(landing.commit));
  if (commit) return commit;
  throw new Error(`git no longer has the work of ${fork.name}. Start a new fork instead.`);
}

/** Merges their work into the HEAD of `git`, and returns the commit that this makes. */
export async function bringInParents(fork: ForkBranch, git: Git): Promise<string> {
  for (const parent of fork.parents()) {
    const tip = (await parent.tip()) ?? (await lastLandingOf(parent));
    if (tip === null) throw new Error(`it comes after ${parent.name}, whose work is gone.`);
    if (parent.work()?.state === 'unsaved' && (await parent.uncommittedFiles()).length > 0) {
      throw new Error(
        `the work of ${parent.name} is not committed. Commit it in ${parent.worktree.path}.`,
      );
    }
    const head = await git.headCommit();
    const base = await withHistory(git, head, await landedTipsOfLine(parent, head));
    if (await git.isAncestor(tip, base)) continue;
    if (base !== head) await git.run('update-ref', '--no-deref', 'HEAD', base);
    const conflicts = await mergeAndSign(git, tip, `Start ${fork.name} from ${parent.name}`);
    if (conflicts.length === 0) continue;
    throw new Error(
      `the work of ${parent.name} conflicts with the rest of what it starts from, in ` +
        `${someOf(conflicts)}. \`forks merge --resolve\` can mend that; then continue this fork.`,
    );
  }
  return await git.headCommit();
}

/** Those of the fork and of all that it comes after. Without them, git would merge that work again. */
async function landedTipsOfLine(fork: ForkBranch, head: string): Promise<string[]> {
  const line = new Map([[fork.name, fork]]);
  const tips: string[] = [];
  for (const member of line.values()) {
    for (const parent of member.parents()) line.set(parent.name, parent);
    const change = await member.change();
    if (change) tips.push(...(await member.landedOn(head, change)));
  }
  return tips;
}

/** What made it fail may have been mended since, in HEAD or by a parent. */
export async function catchUpForRedo(fork: ForkBranch, job: string): Promise<void> {
  // In a fresh worktree, what is not committed comes from the setup, and is no work.
  if (fork.work()?.state !== 'fresh' && !(await saveWork(fork, job))) return;
  const conflicts = await catchUp(fork, await newStart(fork));
  if (conflicts.length > 0) await fork.git.run('merge', '--abort');
}

/** Where a new fork would start. It is made in a folder of its own, which a crash cannot hurt. */
async function newStart(fork: ForkBranch): Promise<string> {
  const { repo, worktree } = fork;
  if (fork.parents().length === 0) return startOf(worktree);
  const scratch = `${worktree.path}.start`;
  try {
    return await bringInParents(fork, await addWorktree(repo, scratch, startOf(worktree)));
  } finally {
    await withRepoLock(repo, () => discardWorktree(repo, scratch));
  }
}

/** Moves the base of the fork's change to this commit. Returns the files in conflict. */
export async function catchUp(fork: ForkBranch, onto: string): Promise<string[]> {
  const { git, repo, worktree } = fork;
  const tip = await git.headCommit();
  const change = { base: await fork.baseOf(tip), tip };
  const isThere =
    (await repo.isAncestor(onto, change.base)) &&
    (await repo.changedFiles(onto, change.base)).length === 0;
  if (isThere) return [];

  const landed = await fork.landedOn(onto, change);
  const isEmpty = tip === change.base && landed.length === 0;
  // With the old base in its history, the merge also takes out what only that base had.
  const base = isEmpty ? onto : await withHistory(repo, onto, [change.base, ...landed]);
  fork.record({ bases: [...(fork.work()?.bases ?? []), base] });
  markOutdated(git);
  if (!isEmpty) return mergeIntoFork(fork, base, `Bring ${fork.name} up to date`);
  await fork.generated.makeWayFor(base);
  await withRepoLock(repo, () => git.run('checkout', '--quiet', '-B', worktree.branch, base));
  return [];
}
