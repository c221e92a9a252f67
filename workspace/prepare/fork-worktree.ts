// What a job does with its fork's worktree before the agent starts.

import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isWorktreeOf } from '../../registry/checkout.ts';
import { NOTHING_GENERATED, updateGenerated } from '../../registry/generated.ts';
import { slotOf } from '../../registry/pool.ts';
import { readStart } from '../../registry/running.ts';
import { isRemote, type Spec, startOf } from '../../registry/spec.ts';
import { rememberWorktree } from '../../registry/worktree-places.ts';
import { listFolder } from '../../system/files.ts';
import { openConflicts } from '../conflicts.ts';
import { addWorktree, withRepoLock } from '../folders.ts';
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
import { saveWork } from '../save.ts';
import { FORK_VARIABLES } from '../variables.ts';
import { bringInParents, catchUp, catchUpForRedo, lastLandingOf } from './change-base.ts';
import { checkoutToFillFrom, fillWorktree } from './fill.ts';
import { type Preparation, recordReusable, resetForReuse } from './reuse.ts';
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
  await noteMainCheckout(run, spec.job, fork.repo, fork.madeAt);
  const folder = made?.folder ?? 'kept';
  const needsSetup = isOutdated || (fork.work()?.state === 'fresh' && folder !== 'reused');
  return { needsSetup, folder, warnings: [...new Set(warnings)] };
}

/** Lets later forks in its slot do without the setup that a new worktree has just had. */
export async function offerForReuse(fork: ForkBranch, spec: Spec): Promise<void> {
  const { git } = fork;
  const preparation = sharedPreparation(fork, spec, await git.headCommit());
  if (preparation && !readPrepared(git)?.is_outdated) await recordReusable(git, preparation);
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
  const reused = mergesParents ? null : await reuseSlot(fork, spec, commit);
  const git = reused ? fork.git : await addWorktree(repo, worktree.path, commit);
  if (tip === null) fork.record({ bases: [await bringInParents(fork, git)], tips: [] });
  if (tip === null || (await repo.tipOf(worktree.branch)) === null) {
    // No other worktree can have a new branch, so this needs neither the lock nor a look at the files.
    await git.run('switch', '--quiet', '--no-track', '--create', worktree.branch);
  } else {
    await withRepoLock(repo, () => git.run('checkout', '--quiet', worktree.branch, '--'));
  }
  const warnings = reused ? [] : await fill(fork, spec);
  updateGenerated(fork.run, fork.name, NOTHING_GENERATED);
  const mayHaveGenerated = reused?.hasUncommitted ?? true;
  if (mayHaveGenerated && !spec.settings.keep_generated) await fork.generated.recordAllBut([]);
  fork.record({ state: 'fresh' });
  return { folder: reused ? 'reused' : 'new', warnings };
}

/** Null if the worktree must be made anew. */
async function reuseSlot(fork: ForkBranch, spec: Spec, commit: string) {
  const { git, worktree } = fork;
  const preparation = sharedPreparation(fork, spec, commit);
  if (!preparation || !isWorktreeOf(worktree.repo, worktree.path)) return null;
  // Whatever the last fork has left in the way, a new worktree is without it.
  const reused = await resetForReuse(git, preparation).catch(() => null);
  if (reused && needsPreparing(git)) await recordPrepared(git);
  return reused;
}

/** Null without a slot, and if the setup means something else for each fork. */
function sharedPreparation(fork: ForkBranch, spec: Spec, commit: string): Preparation | null {
  const { setup = '', copy, sandbox, pass_env, allow_host } = spec.settings;
  if (!slotOf(fork.run, fork.name) || FORK_VARIABLES.test(setup)) return null;
  const start = readStart(fork.run, spec.job);
  const slot = /FORKS_(SLOT|PORT)/.test(setup) ? start?.slot : null;
  const place = [fork.worktree.subfolder, isRemote(spec), slot, start?.environment];
  const inputs = [setup, copy, sandbox, pass_env, allow_host, place];
  return { commit, inputs, checkout: sourceOf(fork, spec) };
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

function sourceOf({ run, repo }: ForkBranch, { job }: Spec): Git {
  return checkoutToFillFrom(repo, readStart(run, job)?.lineage.profile.cwd);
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
