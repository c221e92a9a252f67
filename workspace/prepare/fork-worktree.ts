// What a job does with its fork's worktree before the agent starts.

import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { checkoutTop, isWorktreeOf } from '../../registry/checkout.ts';
import { NOTHING_GENERATED, updateGenerated } from '../../registry/generated.ts';
import { slotOf } from '../../registry/pool.ts';
import { readStart } from '../../registry/running.ts';
import { isRemote, type Spec, startOf } from '../../registry/spec.ts';
import { rememberWorktree } from '../../registry/worktree-places.ts';
import { listFolder } from '../../system/files.ts';
import { someOf } from '../../system/text.ts';
import { withHistory } from '../change.ts';
import { openConflicts } from '../conflicts.ts';
import { addWorktree, discardWorktree, withRepoLock } from '../folders.ts';
import type { ForkBranch } from '../fork-branch.ts';
import type { Git } from '../git.ts';
import {
  deleteAllIgnored,
  deleteWithEmptiedFolders,
  markOutdated,
  needsPreparing,
  readPrepared,
  recordPrepared,
  unpreparedFiles,
} from '../ignored.ts';
import { isManifest } from '../lock-files.ts';
import { noteMainCheckout } from '../main-checkout.ts';
import { mergeAndSign, mergeIntoFork, saveWork } from '../save.ts';
import { fillWorktree } from './fill.ts';
import { recordReusable, resetForReuse } from './reuse.ts';
import { fillSubmodules } from './submodules.ts';

export interface PreparedWorktree {
  needsSetup: boolean;
  /** Its folder was made for this job, or put back as the same setup had left it for another fork. */
  folder: 'new' | 'reused' | 'kept';
  warnings: string[];
}

/** Makes the fork's worktree unless it is there, and brings it up to date for this job. */
export async function prepareWorktree(fork: ForkBranch, spec: Spec): Promise<PreparedWorktree> {
  const { run, worktree } = fork;
  const isRedo = spec.cause?.type === 'task' && (await fork.tip()) !== null;
  // A `clean` that came just before this job may still be removing the folder.
  const isThere = fork.hasFolder() && (await withRepoLock(fork.repo, async () => fork.hasFolder()));
  const made = isThere ? null : await makeWorktree(fork, spec);
  const warnings = made?.warnings ?? [];
  await fork.assertUsable();
  if (spec.settings.keep_generated) fork.generated.keepOnly([]);

  if (isRedo) await catchUpForRedo(fork, spec.job);
  // Conflicts that are open already, from this job or an earlier one, are what the agent gets.
  if (spec.cause?.type === 'resolve' && (await saveWork(fork, spec.job))) {
    await catchUp(fork, spec.cause.onto);
  }
  // No setup can be expected to work on files in conflict. It then comes before the check.
  const isOutdated =
    readPrepared(fork.git)?.is_outdated && (await openConflicts(fork.git)).length === 0;
  if (isOutdated) await deleteAllIgnored(fork.git);
  if (isThere || isRedo || spec.cause?.type === 'resolve')
    warnings.push(...(await refill(fork, spec)));
  // Git keeps no empty folder, and the base's may hold nothing that is committed.
  mkdirSync(join(worktree.path, worktree.subfolder), { recursive: true });
  await noteMainCheckout(run, spec.job, fork.repo);
  const folder = made?.folder ?? 'kept';
  const needsSetup = isOutdated || (fork.work()?.state === 'fresh' && folder !== 'reused');
  return { needsSetup, folder, warnings: [...new Set(warnings)] };
}

/** Lets later forks in its slot do without the setup that a new worktree has just had. */
export async function offerForReuse(fork: ForkBranch, spec: Spec): Promise<void> {
  const { run, git } = fork;
  if (slotOf(run, fork.name) && !readPrepared(git)?.is_outdated)
    await recordReusable(git, { run, spec, checkout: sourceOf(fork, spec) });
}

/**
 * Makes a fork's worktree again, outside any job. Unless its setup passes, the next job runs that.
 * @param runSetup Returns whether it passed.
 */
export async function restoreWorktree(
  fork: ForkBranch,
  runSetup: (command: string) => Promise<boolean>,
): Promise<void> {
  const spec = fork.fork.latest;
  const { setup, keep_generated } = spec.settings;
  const { folder } = await makeWorktree(fork, spec);
  mkdirSync(join(fork.git.cwd, fork.worktree.subfolder), { recursive: true });
  const isSetUp = folder === 'reused' || setup === undefined || (await runSetup(setup));
  if (!keep_generated) await fork.generated.recordAllBut([]);
  await recordPrepared(fork.git);
  if (!isSetUp) markOutdated(fork.git);
  fork.record({ state: 'saved' });
}

/**
 * Takes away the ignored files that the agent's commands have left, since they will not land.
 * `needsSetup` says that those which the setup made have gone too.
 */
export async function prepareForCheck(
  fork: ForkBranch,
  spec: Spec,
  changed: string[],
): Promise<{ needsSetup: boolean; deleted: string[] }> {
  const { git } = fork;
  const deleted = await unpreparedFiles(git);
  // The agent may have installed a package that it added, and the setup must then do so too.
  const mayHaveInstalled =
    spec.settings.setup !== undefined && deleted.length > 0 && changed.some(isManifest);
  const needsSetup = mayHaveInstalled || needsPreparing(git);
  if (needsSetup) {
    await deleteAllIgnored(git);
    await fill(fork, spec);
  } else {
    await deleteWithEmptiedFolders(git, deleted);
  }
  mkdirSync(join(git.cwd, fork.worktree.subfolder), { recursive: true });
  return { needsSetup, deleted };
}

/** Until the last line the state is `making`, so after a crash all of this is done again. */
async function makeWorktree(
  fork: ForkBranch,
  spec: Spec,
): Promise<Omit<PreparedWorktree, 'needsSetup'>> {
  const { repo, worktree } = fork;
  if (!fork.work()) await assertUnclaimed(fork);
  if (fork.isOutOfSight()) {
    throw new Error(
      `${worktree.path} cannot be seen, and may hold work. Mount its disk or, if it is gone for ` +
        'good, give that path to `git worktree remove`.',
    );
  }
  fork.record({ state: 'making' });
  mkdirSync(dirname(worktree.path), { recursive: true, mode: 0o700 });
  rememberWorktree({ ...worktree, run: fork.run.dir, name: fork.name }, repo.env);

  const tip = await fork.tip();
  const commit = tip ?? (await lastLandingOf(fork)) ?? startOf(worktree);
  const mergesParents = tip === null && fork.parents().length > 0;
  const isReused = !mergesParents && (await reuseSlot(fork, spec, commit));
  const git = isReused ? fork.git : await addWorktree(repo, worktree.path, commit);
  if (tip === null) fork.record({ bases: [await bringInParents(fork, git)], tips: [] });
  const ref = `refs/heads/${worktree.branch}`;
  if (tip === null || (await repo.tipOf(worktree.branch)) === null) {
    // No other worktree can have a new branch, so this needs neither the lock nor a look at the files.
    await git.run('update-ref', ref, 'HEAD', '');
    await git.run('symbolic-ref', 'HEAD', ref);
  } else {
    await withRepoLock(repo, () => git.run('checkout', '--quiet', worktree.branch, '--'));
  }
  const warnings = isReused ? [] : await fill(fork, spec);
  updateGenerated(fork.run, fork.name, NOTHING_GENERATED);
  if (!spec.settings.keep_generated) await fork.generated.recordAllBut([]);
  fork.record({ state: 'fresh' });
  return { folder: isReused ? 'reused' : 'new', warnings };
}

async function reuseSlot(fork: ForkBranch, spec: Spec, commit: string): Promise<boolean> {
  const { run, git, worktree } = fork;
  if (!slotOf(run, fork.name) || !isWorktreeOf(worktree.repo, worktree.path)) return false;
  // Whatever the last fork has left in the way, a new worktree is without it.
  return resetForReuse(git, commit, { run, spec, checkout: sourceOf(fork, spec) }).catch(
    () => false,
  );
}

/** For a fork whose commits git has collected. Null if it has no work to miss. */
async function lastLandingOf(fork: ForkBranch): Promise<string | null> {
  const tip = fork.work()?.tips.at(-1);
  if (tip === undefined || tip === fork.work()?.bases.at(-1)) return null;
  const landing = fork.landings().findLast((landed) => landed.tip === tip);
  const commit = landing && (await fork.repo.commitOf(landing.commit));
  if (commit) return commit;
  throw new Error(`git no longer has the work of ${fork.name}. Start a new fork instead.`);
}

/** A remote job's worker copies into a worktree of its own. */
async function fill(fork: ForkBranch, spec: Spec): Promise<string[]> {
  return isRemote(spec)
    ? []
    : fillWorktree(sourceOf(fork, spec), fork.git, spec.settings.copy ?? []);
}

/** A merge may have moved a submodule's pointer, and this job may have more to copy. */
async function refill(fork: ForkBranch, spec: Spec): Promise<string[]> {
  if (isRemote(spec)) return [];
  // First, or the submodule's old commit would look like the fork's work.
  const stale = await fillSubmodules(sourceOf(fork, spec), fork.git);
  const notWork = fork.work()?.state === 'unsaved' ? [] : stale;
  const step = `${spec.job} checkout`;
  if (!spec.settings.keep_generated) await fork.generated.beforeStep(step, notWork);
  const warnings = await fill(fork, spec);
  await fork.generated.afterStep(step);
  return warnings;
}

/** The checkout that the base was trained in. The repository itself may be bare. */
function sourceOf({ run, repo }: ForkBranch, { job }: Spec): Git {
  const trainedIn = readStart(run, job)?.lineage.profile.cwd;
  return repo.at((trainedIn && checkoutTop(trainedIn)) || repo.cwd);
}

/** A run folder that was deleted leaves its branches, and they may hold work. */
async function assertUnclaimed({ run, name, repo, worktree }: ForkBranch): Promise<void> {
  if (await repo.tipOf(worktree.branch)) {
    throw new Error(
      `the branch ${worktree.branch} exists, and is not this fork's. Rename or delete it.`,
    );
  }
  if (!slotOf(run, name) && listFolder(worktree.path).length > 0) {
    throw new Error(`${worktree.path} holds files that are not this fork's. Move them away.`);
  }
}

/** Merges their work into the HEAD of `git`, and returns the commit that this makes. */
async function bringInParents(fork: ForkBranch, git: Git): Promise<string> {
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
async function catchUpForRedo(fork: ForkBranch, job: string): Promise<void> {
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
async function catchUp(fork: ForkBranch, onto: string): Promise<string[]> {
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
