// Worktrees whose run or repository is gone. With no record left, git alone says what they hold.

import { existsSync } from 'node:fs';
import { isWorktreeOf, mainCheckoutTop, projectOfBare } from '../../registry/checkout.ts';
import type { Run } from '../../registry/run.ts';
import { type KnownWorktree, orphanedWorktrees } from '../../registry/worktree-places.ts';
import { freeChangeRefs } from '../change.ts';
import { deleteFiles, discardWorktree, forgetFolder, withRepoLock } from '../folders.ts';
import type { Git } from '../git.ts';
import { haveFilesLanded, isOnBranch } from '../landed.ts';
import { MergeWorktree } from '../merge/merge-worktree.ts';
import { findUnsafeRepositories } from '../nested-config.ts';
import { submodulesWithOwnWork } from '../submodules.ts';
import { surveyOf } from '../survey.ts';
import { overlookedEdits } from './overlooked.ts';
import {
  claimsOn,
  type Kept,
  keptOnFailure,
  OBJECTIONS,
  type Objection,
  type RemovalOptions,
  type Removed,
  uncommitted,
} from './removal.ts';

const NO_REPOSITORY: Objection = {
  reason: 'unmerged',
  reason_detail:
    'Its repository is gone, so this may be the only copy of its work. ' +
    'If that has only moved, `forks list` there repairs the worktree.',
};

/** Those of the caller's repository or run are `here`. Others' work needs a request of its own. */
export function findAbandoned({
  run,
  cwd,
  env,
}: {
  run: Run;
  cwd: string;
  env: NodeJS.ProcessEnv;
}) {
  const repo = mainCheckoutTop(cwd);
  const all = orphanedWorktrees(env).filter((known) => MergeWorktree.stateOf(known) !== 'live');
  const isHere = (known: KnownWorktree) =>
    (projectOfBare(known.repo) ?? known.repo) === repo || known.run === run.dir;
  return { here: all.filter(isHere), elsewhere: all.filter((known) => !isHere(known)) };
}

/** @param git Lends its environment and limits. */
export async function removeAbandoned(
  known: KnownWorktree,
  git: Git,
  options: RemovalOptions,
): Promise<Removed | Kept> {
  const repo = git.at(known.repo);
  // A merge's own worktree holds nobody's work.
  const given = MergeWorktree.stateOf(known) === 'left' ? { ...options, discard: true } : options;
  const removal =
    known.gone === 'repository'
      ? removeFolder(known, git.env, given)
      : withRepoLock(repo, () => removeWithBranch(known, repo, given));
  return { ...(await keptOnFailure(known.name, removal)), abandoned: known.path };
}

async function removeFolder(
  { name, branch, path }: KnownWorktree,
  env: NodeJS.ProcessEnv,
  { discard, isDryRun }: RemovalOptions,
): Promise<Removed | Kept> {
  if (!discard) return { name, ...NO_REPOSITORY };
  if (!isDryRun) {
    await deleteFiles(path);
    await forgetFolder(path, env);
  }
  return { name, branch, commit: null, discarded: true };
}

async function removeWithBranch(
  known: KnownWorktree,
  repo: Git,
  { discard, isDryRun }: RemovalOptions,
): Promise<Removed | Kept> {
  const { name, branch, path } = known;
  const { use, lock } = claimsOn((await surveyOf(repo)).checkouts, known);
  if (use) return { name, ...use };
  const commit = await repo.tipOf(branch);
  const risk = await riskOf(repo, path, commit);
  const reason = discard ? null : (risk ?? lock);
  if (reason) return { name, ...reason };

  if (!isDryRun) {
    await discardWorktree(repo, path);
    if (commit !== null) await repo.run('update-ref', '-d', `refs/heads/${branch}`, commit);
    if (branch !== '') await freeChangeRefs(repo, branch);
  }
  return { name, branch, commit, discarded: risk !== null || undefined };
}

async function riskOf(repo: Git, path: string, commit: string | null): Promise<Objection | null> {
  if (commit !== null && !(await hasLanded(repo, commit))) return OBJECTIONS.unmerged;
  // An earlier `clean` began to delete it.
  if (!existsSync(path)) return null;
  if (!isWorktreeOf(repo.cwd, path)) return OBJECTIONS.unlinked;
  const git = repo.inWorktree(path);
  const head = await git.commitOf('HEAD');
  // A new clone has taken the repository's place, and knows nothing of this worktree.
  if (head === null) return NO_REPOSITORY;
  // Whether its fork was sandboxed is not known any more.
  const unsafe = await findUnsafeRepositories(git);
  if (unsafe.length > 0) return uncommitted(unsafe.map(({ folder }) => folder));
  const files = [
    ...(await git.uncommittedFiles()),
    ...(await overlookedEdits(git)),
    ...(await submodulesWithOwnWork(git, repo)),
  ];
  if (files.length > 0) return uncommitted([...new Set(files)]);
  return head === commit || (await hasLanded(repo, head)) ? null : OBJECTIONS.strayed;
}

/** The record of a squash went with the run, so the files are compared. */
async function hasLanded(repo: Git, commit: string): Promise<boolean> {
  const { branches } = await surveyOf(repo);
  return (await isOnBranch(repo, commit, branches)) || haveFilesLanded(repo, commit, branches);
}
