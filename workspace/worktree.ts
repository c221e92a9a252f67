// What a job does with its fork's worktree, before and after the agent.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { noteSavedWork } from '../registry/landing.ts';
import type { Spec } from '../registry/spec.ts';
import { rememberWorktree } from '../registry/worktree-places.ts';
import { listFolder } from '../system/files.ts';
import { committedConflicts, mergeCommit, openConflicts } from './conflicts.ts';
import { addWorktree, discardWorktree, withRepoLock } from './folders.ts';
import type { ForkBranch } from './fork-branch.ts';
import type { Git } from './git.ts';
import { mainCheckoutChanges, noteMainCheckout } from './main-checkout.ts';
import { saveWork, strayBranch } from './save.ts';
import { someFiles } from './wording.ts';

/** Makes the fork's worktree unless it is there, and returns whether it needs its setup command. */
export async function prepareWorktree(fork: ForkBranch, spec: Spec): Promise<boolean> {
  const { run, worktree } = fork;
  const isRedo = spec.kind === 'fork' && (await fork.tip()) !== null;
  // A `clean` that came just before this job may still be removing the folder.
  const isThere = fork.hasFolder() && (await withRepoLock(fork.repo, async () => fork.hasFolder()));
  if (!isThere) await makeWorktree(fork);
  if (!fork.isCheckedOut()) {
    throw new Error(`${worktree.path} has lost its .git file. Run \`git worktree repair\`.`);
  }
  if (isRedo) await moveStart(fork, spec.job);
  // Git keeps no empty folder, and the base's may hold nothing that is committed.
  mkdirSync(join(worktree.path, worktree.subfolder), { recursive: true });

  const hasCaughtUp = await catchUp(fork, spec);
  await noteMainCheckout(run, spec.job, fork.repo);
  return hasCaughtUp || fork.work()?.state === 'fresh';
}

export async function commitLeftovers(fork: ForkBranch, spec: Spec): Promise<void> {
  fork.record({ state: 'unsaved' });
  if (await saveWork(fork, spec.job)) fork.record({ state: 'saved' });
}

export async function describeWork(
  fork: ForkBranch,
  spec: Spec,
): Promise<{ files: string[]; warnings: string[] }> {
  const { run, worktree } = fork;
  const tip = await fork.tip();
  if (tip === null) throw new Error(`the branch ${worktree.branch} is gone.`);
  const start = await fork.start(tip);
  const stray = strayBranch(fork, spec.job);
  const [files, open, committed, outside, strayTip] = await Promise.all([
    fork.repo.changedFiles(start, tip),
    fork.work()?.state === 'unsaved' ? openConflicts(fork.git) : [],
    committedConflicts(fork.repo, start, tip),
    mainCheckoutChanges(run, spec.job, fork.repo),
    fork.repo.tipOf(stray),
  ]);
  noteSavedWork(run, fork.name, tip, files.length > 0);
  const nested = await changedSubmodules(fork, files);
  const isBehind = spec.kind === 'fork' && start !== fork.work()?.starts.at(-1);

  const warnings = [
    outside.length > 0 &&
      `The main checkout changed while this fork had a shell: ${someFiles(outside)}. ` +
        'Unless that was you, look at `git status` there.',
    open.length > 0 &&
      `Its work is not committed, because conflicts are left in ${someFiles(open)}.`,
    committed.length > 0 && `It committed conflict markers in ${someFiles(committed)}.`,
    strayTip !== null &&
      `It left its branch, and what it did then conflicts with it. That work is on ${stray}.`,
    nested.length > 0 &&
      'A commit holds no file of a submodule or a nested repository, so anything that it wrote in ' +
        `${someFiles(nested)} is only in its worktree.`,
    isBehind &&
      "It went on from its earlier attempt without what is new in HEAD or in its parents' work, " +
        'because the two conflict. `forks merge --resolve` can mend that.',
    files.length === 0 && open.length === 0 && 'It changed no file.',
  ];
  return { files, warnings: warnings.filter((warning) => warning !== false) };
}

async function changedSubmodules(fork: ForkBranch, committed: string[]): Promise<string[]> {
  const submodules = await fork.submodules();
  if (submodules.length === 0) return [];
  const changed = new Set([...committed, ...(await fork.uncommittedFiles())]);
  return submodules.filter((folder) => changed.has(folder));
}

/** Until the last line the state is `making`, so after a crash all of this is done again. */
async function makeWorktree(fork: ForkBranch): Promise<void> {
  const { repo, worktree } = fork;
  if (!fork.work()) await assertUnclaimed(fork);
  fork.record({ state: 'making' });
  rememberWorktree({ ...worktree, run: fork.run.dir, name: fork.name }, repo.env);

  const tip = await fork.tip();
  const git = await addWorktree(repo, worktree.path, tip ?? worktree.from);
  if (tip === null) fork.record({ starts: [await bringInParents(fork, git)] });
  const ref = `refs/heads/${worktree.branch}`;
  if ((await repo.tipOf(worktree.branch)) === null) await git.run('update-ref', ref, 'HEAD', '');
  await withRepoLock(repo, () => git.run('checkout', '--quiet', worktree.branch, '--'));
  fork.record({ state: 'fresh', last_tip: null });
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
    const conflicts = await mergeCommit(git, tip, `Start ${fork.name} from ${parent.name}`);
    if (conflicts.length === 0) continue;
    throw new Error(
      `the work of ${parent.name} conflicts with the rest of what it starts from, in ` +
        `${someFiles(conflicts)}. \`forks merge --resolve\` can mend that; then continue this fork.`,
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
    await withRepoLock(repo, () => git.run('checkout', '--quiet', '-B', worktree.branch, start));
  } else if ((await mergeCommit(git, start, `Bring ${fork.name} up to date`)).length > 0) {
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
  const conflicts = await mergeCommit(fork.git, commit, `Bring ${fork.name} up to date`);
  return conflicts.length === 0;
}
