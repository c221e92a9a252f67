// What a job does with its fork's worktree before the agent starts.

import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { checkoutTop } from '../../registry/checkout.ts';
import { NOTHING_GENERATED, updateGenerated } from '../../registry/generated.ts';
import { readStart } from '../../registry/running.ts';
import { isRemote, type Spec } from '../../registry/spec.ts';
import { rememberWorktree } from '../../registry/worktree-places.ts';
import { listFolder } from '../../system/files.ts';
import { someOf } from '../../system/text.ts';
import { addWorktree, discardWorktree, withRepoLock } from '../folders.ts';
import type { ForkBranch } from '../fork-branch.ts';
import type { Git } from '../git.ts';
import { noteMainCheckout } from '../main-checkout.ts';
import { mergeAndSign, mergeIntoFork, saveWork } from '../save.ts';
import { withSquashes } from '../squashes.ts';
import { fillWorktree } from './fill.ts';
import { fillSubmodules } from './submodules.ts';

/** Makes the fork's worktree unless it is there, and brings it up to date for this job. */
export async function prepareWorktree(
  fork: ForkBranch,
  spec: Spec,
): Promise<{ needsSetup: boolean; warnings: string[] }> {
  const { run, worktree } = fork;
  const isRedo = spec.kind === 'fork' && (await fork.tip()) !== null;
  // A `clean` that came just before this job may still be removing the folder.
  const isThere = fork.hasFolder() && (await withRepoLock(fork.repo, async () => fork.hasFolder()));
  const warnings = isThere ? [] : await makeWorktree(fork, spec);
  await fork.assertUsable();
  if (spec.settings.keep_generated) fork.generated.keepOnly([]);
  if (isRedo) await moveStart(fork, spec.job);
  const hasCaughtUp = await catchUp(fork, spec);
  if (isThere || isRedo || fork.catchUpOf(spec)) warnings.push(...(await refill(fork, spec)));
  // Git keeps no empty folder, and the base's may hold nothing that is committed.
  mkdirSync(join(worktree.path, worktree.subfolder), { recursive: true });

  await noteMainCheckout(run, spec.job, fork.repo);
  const needsSetup = hasCaughtUp || fork.work()?.state === 'fresh';
  return { needsSetup, warnings: [...new Set(warnings)] };
}

/** Until the last line the state is `making`, so after a crash all of this is done again. */
async function makeWorktree(fork: ForkBranch, spec: Spec): Promise<string[]> {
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
  const git = await addWorktree(repo, worktree.path, tip ?? worktree.from);
  if (tip === null) fork.record({ starts: [await bringInParents(fork, git)] });
  const ref = `refs/heads/${worktree.branch}`;
  if ((await repo.tipOf(worktree.branch)) === null) await git.run('update-ref', ref, 'HEAD', '');
  await withRepoLock(repo, () => git.run('checkout', '--quiet', worktree.branch, '--'));
  const warnings = await fill(fork, spec);
  updateGenerated(fork.run, fork.name, NOTHING_GENERATED);
  if (!spec.settings.keep_generated) await fork.generated.recordAllBut([]);
  fork.record({ state: 'fresh', last_tip: null });
  return warnings;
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
async function assertUnclaimed({ repo, worktree }: ForkBranch): Promise<void> {
  if (await repo.tipOf(worktree.branch)) {
    throw new Error(
      `the branch ${worktree.branch} exists, and is not this fork's. Rename or delete it.`,
    );
  }
  if (listFolder(worktree.path).length > 0) {
    throw new Error(`${worktree.path} holds files that are not this fork's. Move them away.`);
  }
}

/** Merges their work into the HEAD of `git`, and returns the commit that this makes. */
async function bringInParents(fork: ForkBranch, git: Git): Promise<string> {
  for (const parent of fork.parents()) {
    const tip = await parent.tip();
    if (tip === null) throw new Error(`it comes after ${parent.name}, whose work is gone.`);
    if (parent.work()?.state === 'unsaved' && (await parent.uncommittedFiles()).length > 0) {
      throw new Error(
        `the work of ${parent.name} is not committed. Commit it in ${parent.worktree.path}.`,
      );
    }
    const head = (await git.run('rev-parse', 'HEAD')).trim();
    const base = await withSquashes(parent, head);
    if (await git.isAncestor(tip, base)) continue;
    if (base !== head) await git.run('update-ref', '--no-deref', 'HEAD', base);
    const conflicts = await mergeAndSign(git, tip, `Start ${fork.name} from ${parent.name}`);
    if (conflicts.length === 0) continue;
    throw new Error(
      `the work of ${parent.name} conflicts with the rest of what it starts from, in ` +
        `${someOf(conflicts)}. \`forks merge --resolve\` can mend that; then continue this fork.`,
    );
  }
  return (await git.run('rev-parse', 'HEAD')).trim();
}

/** What made an earlier attempt fail may have been mended since, in HEAD or by a parent. */
async function moveStart(fork: ForkBranch, job: string): Promise<void> {
  const { git, repo, worktree } = fork;
  // In a fresh worktree, what is not committed comes from the setup, and is no work.
  if (fork.work()?.state !== 'fresh' && !(await saveWork(fork, job))) return;
  const tip = (await git.run('rev-parse', 'HEAD')).trim();
  const start = await newStart(fork);
  if (await repo.isAncestor(start, tip)) return;

  const hasWork = tip !== (await fork.start(tip));
  fork.record({ starts: [...(fork.work()?.starts ?? []), start] });
  if (!hasWork) {
    await fork.generated.makeWayFor(start);
    await withRepoLock(repo, () => git.run('checkout', '--quiet', '-B', worktree.branch, start));
  } else if ((await mergeIntoFork(fork, start, `Bring ${fork.name} up to date`)).length > 0) {
    await git.run('merge', '--abort');
  }
}

/** Where a new fork would start. It is made in a folder of its own, which a crash cannot hurt. */
async function newStart(fork: ForkBranch): Promise<string> {
  const { repo, worktree } = fork;
  if (fork.parents().length === 0) return worktree.from;
  const scratch = `${worktree.path}.start`;
  try {
    return await bringInParents(fork, await addWorktree(repo, scratch, worktree.from));
  } finally {
    await withRepoLock(repo, () => discardWorktree(repo, scratch));
  }
}

/** Merges in the target of `merge --resolve`. Returns whether that went without a conflict. */
async function catchUp(fork: ForkBranch, spec: Spec): Promise<boolean> {
  const commit = spec.retry ? undefined : fork.catchUpOf(spec);
  // Conflicts that are open already, from this job or an earlier one, are what the agent gets.
  if (commit === undefined || !(await saveWork(fork, spec.job))) return false;

  fork.record({ starts: [...new Set([...(fork.work()?.starts ?? []), commit])] });
  const conflicts = await mergeIntoFork(fork, commit, `Bring ${fork.name} up to date`);
  return conflicts.length === 0;
}
