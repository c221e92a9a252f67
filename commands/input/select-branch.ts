import { nameOf } from '../../registry/names.ts';
import { type Matching, selectEach, selectName } from '../../registry/select.ts';
import { readSpec } from '../../registry/spec.ts';
import { ForksError } from '../../system/errors.ts';
import { listFolder } from '../../system/files.ts';
import { unlessDamaged } from '../../system/records.ts';
import { ForkBranch } from '../../workspace/fork-branch.ts';
import { GIT_TIMEOUT_S, Git } from '../../workspace/git.ts';
import type { OpenRun } from '../core/open-run.ts';

const ONLY_WORKTREES =
  'Only forks started with --worktree have one. `git diff` shows what others changed.';

export function selectBranch(opened: OpenRun, given: string, matching: Matching): ForkBranch {
  const name = selectName(opened.run, given, matching);
  const fork = ForkBranch.named(opened.run, name, gitFor(opened));
  if (fork) return withRepository(fork);
  throw new ForksError(
    'no_worktree',
    `${name} has no worktree, so it has no branch of its own.`,
    ONLY_WORKTREES,
  );
}

/** Each once, in the order given. A pattern passes over forks that have no worktree. */
export function selectBranches(opened: OpenRun, given: string[], matching: Matching): ForkBranch[] {
  const { run } = opened;
  const names = selectEach(run, given, false, (one) => selectBranch(opened, one, matching).name);
  const forks = branchesOf(opened, names);
  if (forks.length > 0 || names.length === 0) return forks;
  throw new ForksError(
    'no_worktree',
    `No fork that matches ${given.join(' ')} has a worktree, and so a branch of its own.`,
    ONLY_WORKTREES,
  );
}

/** Every worktree fork of the run, oldest first. */
export function allBranches(opened: OpenRun): ForkBranch[] {
  const { run } = opened;
  const firstSpecs = listFolder(run.path('jobs'))
    .filter((job) => job.endsWith('.1'))
    .flatMap((job) => unlessDamaged(() => readSpec(run, job)) ?? []);
  firstSpecs.sort((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at));
  const names = firstSpecs.map(({ job }) => nameOf(job));
  return branchesOf(opened, names);
}

/** Those of the names that have a worktree. */
export function branchesOf(opened: OpenRun, names: string[]): ForkBranch[] {
  const git = gitFor(opened);
  return names
    .flatMap((name) => ForkBranch.named(opened.run, name, git) ?? [])
    .filter((fork) => !(fork.isCleaned() && fork.hasLostRepository()))
    .map(withRepository);
}

export function gitFor({ context }: OpenRun): Git {
  return new Git(context.cwd, context.env, { signal: context.signal, timeoutS: GIT_TIMEOUT_S });
}

function withRepository(fork: ForkBranch): ForkBranch {
  if (!fork.hasLostRepository()) return fork;
  const { name, worktree } = fork;
  throw new ForksError(
    'run_moved',
    `${worktree.repo}, the repository of ${name}, has been moved or deleted.`,
    'Give this run `forks init --adopt` in the place where the repository is now. ' +
      'If it is gone for good, `forks clean --abandoned` shows what is left.',
  );
}
