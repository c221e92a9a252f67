import { nameOf } from '../../registry/names.ts';
import { type Matching, selectName } from '../../registry/select.ts';
import { readSpec } from '../../registry/spec.ts';
import { ForksError } from '../../system/errors.ts';
import { listFolder } from '../../system/files.ts';
import { parentsFirst } from '../../system/order.ts';
import { unlessDamaged } from '../../system/records.ts';
import { ForkBranch } from '../../workspace/fork-branch.ts';
import { GIT_TIMEOUT_S, Git } from '../../workspace/git.ts';
import type { OpenRun } from '../core/open-run.ts';

export function selectBranch(opened: OpenRun, given: string, matching: Matching): ForkBranch {
  const name = selectName(opened.run, given, matching);
  const fork = ForkBranch.named(opened.run, name, gitFor(opened));
  if (fork) return unmoved(fork);
  throw new ForksError(
    'no_worktree',
    `${name} has no worktree, so it has no branch of its own.`,
    'Only forks started with --worktree have one. `git diff` shows what others changed.',
  );
}

/** Every worktree fork of the run, oldest first. */
export function allBranches(opened: OpenRun): ForkBranch[] {
  const { run } = opened;
  const git = gitFor(opened);
  const firstSpecs = listFolder(run.path('jobs'))
    .filter((job) => job.endsWith('.1'))
    .flatMap((job) => unlessDamaged(() => readSpec(run, job)) ?? []);
  return firstSpecs
    .sort((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at))
    .flatMap(({ job }) => ForkBranch.named(run, nameOf(job), git) ?? [])
    .filter((fork) => !(isCleaned(fork) && fork.hasMoved()))
    .map(unmoved);
}

function gitFor({ context }: OpenRun): Git {
  return new Git(context.cwd, context.env, { signal: context.signal, timeoutS: GIT_TIMEOUT_S });
}

function unmoved(fork: ForkBranch): ForkBranch {
  if (!fork.hasMoved()) return fork;
  const { name, worktree } = fork;
  throw new ForksError(
    'run_moved',
    `The run or its repository has been moved or copied: ${name} worked in ${worktree.path}, for ${worktree.repo}.`,
    `Run the command at the old place, or use git itself on the branch ${worktree.branch}.`,
  );
}

/** Adds the forks that these come after, and puts each before its dependents. */
export function withParents(forks: ForkBranch[]): ForkBranch[] {
  const known = new Map(forks.map((fork) => [fork.name, fork]));
  const parentsOf = (name: string) => {
    const parents = (known.get(name)?.parents() ?? []).filter((parent) => !isCleaned(parent));
    for (const parent of parents) known.set(parent.name, parent);
    return parents.map((parent) => parent.name);
  };
  return parentsFirst([...known.keys()], parentsOf).flatMap((name) => known.get(name) ?? []);
}

export function isCleaned(fork: ForkBranch): boolean {
  return fork.work()?.state === 'removed';
}
