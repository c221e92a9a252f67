// Passing a pool's worktrees from fork to fork, and freeing them, when nothing would be lost.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { gitFolder } from '../../registry/checkout.ts';
import { withLock } from '../../registry/lock.ts';
import {
  forgetSlot,
  holdSlot,
  isIdle,
  poolOf,
  readSlots,
  type Slot,
  slotOf,
  slotPath,
} from '../../registry/pool.ts';
import type { Run } from '../../registry/run.ts';
import { latestSpec } from '../../registry/spec.ts';
import { ForksError } from '../../system/errors.ts';
import { discardWorktree, withRepoLock } from '../folders.ts';
import { ForkBranch } from '../fork-branch.ts';
import type { Git } from '../git.ts';
import { overlookedEdits } from './overlooked.ts';

/**
 * Gives a pooled fork a slot, unless it has a folder: that of an idle fork, or else a new one.
 * @param preferred The number to take if there is a choice.
 */
export async function takeSlot(fork: ForkBranch, preferred?: number): Promise<void> {
  const { run, name, repo, worktree } = fork;
  const pool = poolOf(worktree);
  const ofPool = () => readSlots(run).filter((slot) => slot.pool === pool);
  // `clean` holds this lock while it removes a fork's folder.
  await withRepoLock(repo, async () => {
    if (slotOf(run, name)) return;
    const present = ForkBranch.named(run, name, repo);
    if (!present || present.hasFolder() || present.isOutOfSight()) return;
    // What lies in the slot must not pass for this fork's work.
    if (fork.work()) fork.record({ state: 'making' });

    const rank = (slot: Slot) => (slot.number === preferred ? 0 : slot.number);
    for (const slot of ofPool().toSorted((a, b) => rank(a) - rank(b))) {
      const holder = await vacatedHolder(run, slot, repo);
      if (!holder) continue;
      const isTaken = await withLock(run, (locked) => {
        if (!isStillFree(locked, slot, holder)) return false;
        holdSlot(locked, { ...slot, holder: name });
        return true;
      });
      if (isTaken) return;
    }
    await withLock(run, (locked) => {
      const used = new Set(ofPool().map(({ number }) => number));
      let number = 1;
      while (used.has(number) || existsSync(slotPath(worktree, number))) number++;
      holdSlot(locked, { pool, number, holder: name });
    });
  });
}

/**
 * Removes the slots that nobody works in. Their forks keep their branches.
 * @param git Lends its environment and limits.
 */
export async function freeIdleSlots(run: Run, git: Git): Promise<void> {
  for (const slot of readSlots(run)) {
    const last = ForkBranch.named(run, slot.holder, git);
    if (!last || last.hasLostRepository()) continue;
    await withRepoLock(last.repo, async () => {
      const holder = await vacatedHolder(run, slot, git);
      if (!holder) return;
      await discardWorktree(holder.repo, holder.worktree.path);
      await withLock(run, (locked) => {
        if (isStillFree(locked, slot, holder)) forgetSlot(locked, slot);
      });
    });
  }
}

function isStillFree(run: Run, slot: Slot, { fork }: ForkBranch): boolean {
  const hasHadNoJob = latestSpec(run, slot.holder)?.job === fork.latest.job;
  return hasHadNoJob && slotOf(run, slot.holder)?.number === slot.number && isIdle(run, slot);
}

/** Takes the slot off its holder's branch, which may then be checked out elsewhere. Null if it must stay. */
async function vacatedHolder(run: Run, slot: Slot, git: Git): Promise<ForkBranch | null> {
  try {
    if (slotOf(run, slot.holder)?.number !== slot.number || !isIdle(run, slot)) return null;
    const holder = ForkBranch.named(run, slot.holder, git);
    if (!holder || holder.isOutOfSight()) return null;
    if (!holder.hasFolder()) {
      // Git's record of a folder that is gone, or half made, may still name the branch.
      await discardWorktree(holder.repo, holder.worktree.path);
      return holder;
    }
    const tip = await holder.tip();
    if (tip === null || (await holdsMoreThan(holder, tip))) return null;
    await holder.git.run('update-ref', '--no-deref', 'HEAD', tip);
    return holder;
  } catch (error) {
    // One slot that cannot be read must not fail every other fork.
    if (error instanceof ForksError && !git.limits.signal?.aborted) return null;
    throw error;
  }
}

/** A person may have worked there since the fork's last job. */
async function holdsMoreThan(holder: ForkBranch, tip: string): Promise<boolean> {
  const { git } = holder;
  if (holder.work()?.state === 'unsaved' || !holder.isCheckedOut()) return true;
  if (['locked', 'MERGE_HEAD'].some((file) => existsSync(join(gitFolder(git.cwd), file))))
    return true;
  if ((await holder.uncommittedFiles()).length > 0) return true;
  const [overlooked, head] = await Promise.all([overlookedEdits(git), git.headCommit()]);
  return overlooked.length > 0 || head !== tip;
}
