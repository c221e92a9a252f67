// Chooses forks, and lands them on a branch or in the working tree.

import * as v from 'valibot';
import { droppedTest } from '../../registry/dropped.ts';
import { flag, list, positive, text } from '../../registry/fields.ts';
import { isPattern, JobPatternSchema } from '../../registry/names.ts';
import { rememberMerge } from '../../registry/next-merge.ts';
import type { Run } from '../../registry/run.ts';
import { ISOLATION_FLAGS, readSettings } from '../../registry/settings.ts';
import { upgradeRun } from '../../supervisor/upgrade.ts';
import { ForksError, usageError } from '../../system/errors.ts';
import type { ForkBranch } from '../../workspace/fork-branch.ts';
import { withParents } from '../../workspace/fork-branch.ts';
import type { Git } from '../../workspace/git.ts';
import { MergeWorktree } from '../../workspace/merge/merge-worktree.ts';
import { type LeftOut, leftOut, type Refusal } from '../../workspace/merge/outcome.ts';
import type { MergeOptions, MergeReport } from '../../workspace/merge/queue.ts';
import { MergeQueue } from '../../workspace/merge/queue.ts';
import { Rebuild } from '../../workspace/merge/rebuild.ts';
import { baseForRebuild } from '../../workspace/merge/rebuild-base.ts';
import { judgeAttempts } from '../../workspace/merge/rivals.ts';
import { chooseBranch, TargetBranch } from '../../workspace/merge/target.ts';
import { WorkingTreeTarget } from '../../workspace/merge/working-tree.ts';
import { wantsSignatures } from '../../workspace/signing.ts';
import type { OpenRun } from '../core/open-run.ts';
import { allBranches, selectBranches } from '../input/select-branch.ts';
import { sameMerge } from '../results/next-merge.ts';
import { commitMessages } from '../tasks/commit-messages.ts';
import { resolveFork } from './resolve.ts';

/** They widen the sandbox in which the work of sandboxed forks is set up and checked. */
const SANDBOX_FLAGS = v.pick(v.object(ISOLATION_FLAGS), [
  'allow_read',
  'allow_write',
  'allow_host',
  'pass_env',
  'unconfined_checks',
]).entries;

const SKIPPED: LeftOut['reason'][] = ['not_ok', 'unfinished', 'undecided', 'superseded', 'dropped'];

export const MERGE_INPUT = {
  names: v.optional(
    v.pipe(v.array(JobPatternSchema), v.description('The forks; those they come after land too')),
  ),
  all: v.optional(flag('Every worktree fork that ended ok')),
  into: v.optional(text('The branch, made from HEAD if it is new (default: the current one)')),
  check: v.optional(
    text("Command that must pass, or the fork is left out (default: the forks' own)"),
  ),
  no_check: v.optional(flag('Run no check')),
  setup: v.optional(text("Command to run before each check (default: the fork's own)")),
  max_minutes: v.optional(positive('Deadline for one setup and check, and for each git command')),
  resolve: v.optional(flag('Have a fork that conflicts or fails the check mend that, and retry')),
  squash: v.optional(flag('Make one commit for each fork, with its report as the body')),
  message: v.optional(text("Each commit's message; {FIELD} is filled from the fork's task")),
  batch: v.optional(flag('Set up and check once for all, and bisect only if that fails')),
  union: v.optional(list('Globs of files in which lines that both sides add are all kept')),
  apply: v.optional(flag('Put the work into the working tree, uncommitted')),
  rebuild: v.optional(
    flag('Make the branch anew: one commit for each fork, none for dropped ones'),
  ),
  onto: v.optional(text("With --rebuild: the commit to build on (default: the branch's base)")),
  dry_run: v.optional(flag('Merge and check, but move no branch')),
  ...SANDBOX_FLAGS,
};
export type MergeInput = v.InferOutput<v.ObjectSchema<typeof MERGE_INPUT, undefined>>;

/** @param lent The caller's worktree, which then stays, so that its last setup can be used again. */
export async function mergeForks(opened: OpenRun, input: MergeInput, lent?: MergeWorktree) {
  const { run, context } = opened;
  const { names = [], dry_run: isDryRun = false, check, max_minutes } = input;
  const { forks, named, repository } = chooseForks(opened, names);
  const settings = readSettings(run, { check, max_minutes });
  const commonCheck = input.no_check ? null : settings.check;
  const isChecked = ({ fork }: ForkBranch) =>
    commonCheck !== null && (commonCheck ?? fork.latest.settings.check) !== undefined;
  if (input.setup !== undefined && !forks.some(isChecked)) {
    throw usageError('merge', '--setup needs --check: without one, nothing runs.');
  }
  const repo = repository.limited({ timeoutS: settings.max_minutes * 60 });
  const everyFork = input.rebuild
    ? allBranches(opened).filter((fork) => fork.repo.cwd === repo.cwd)
    : forks;
  const wording = commitMessages(run, namesOf(everyFork), input.message);
  const attempts = await judgeAttempts(forks, named);
  const isDropped = droppedTest(run);
  for (const fork of forks.filter(({ name }) => isDropped(name))) {
    attempts.refusals.set(
      fork.name,
      leftOut(fork, 'dropped', 'It has been dropped. `forks drop --undo` brings it back.'),
    );
  }
  const onto = input.rebuild
    ? await baseForRebuild(
        repo,
        (await chooseBranch(repo, input.into, context.cwd)).branch,
        input.onto,
      )
    : null;

  if (!isDryRun) await upgradeRun(run, context.env);
  const workingTree = input.apply
    ? await WorkingTreeTarget.open(repo, context.cwd, isDryRun)
    : null;
  const { target, warnings: obstacles } = workingTree
    ? { target: workingTree, warnings: [] }
    : await TargetBranch.open(repo, input.into, context.cwd, isDryRun);
  const options: MergeOptions = {
    check: commonCheck,
    setup: input.setup,
    isChecked,
    sandbox: v.parse(v.object(SANDBOX_FLAGS), input),
    isBatch: Boolean(input.batch || input.apply || input.rebuild),
    isSquash: Boolean(input.squash || input.apply || input.rebuild),
    isDryRun,
    messages: wording.messages,
    signs: !isDryRun && !input.apply && wantsSignatures(repo),
    uniting: { globs: input.union ?? [], allowsLosses: onto !== null },
    objections: attempts.refusals,
    resolve: input.resolve ? (resolution) => resolveFork(opened, resolution) : undefined,
    progress: context.progress,
  };
  const isSkipped = ({ name, reason }: Refusal) => !named.has(name) && SKIPPED.includes(reason);
  const isFatal = (refusal: Refusal) => !isSkipped(refusal);
  const worktree = lent ?? new MergeWorktree(opened, repo, settings);
  const land = (): Promise<MergeReport> =>
    onto === null
      ? new MergeQueue(worktree, target, forks, options).landAll()
      : new Rebuild(
          worktree,
          target,
          { onto, all: everyFork, chosen: forks, named, isFatal },
          options,
        ).run();
  const report = await (lent ? land() : worktree.during(land));

  const refusals = report.outcomes.filter((outcome) => outcome.kind === 'left_out');
  if (!isDryRun) rememberFlags(run, input, refusals.length > 0);
  return {
    ...report,
    target,
    failures: refusals.filter(isFatal),
    skipped: refusals.filter(isSkipped),
    undo: workingTree?.undoCommand() ?? undefined,
    warnings: [
      ...obstacles,
      ...attempts.warnings,
      ...wording.warnings,
      ...worktree.warnings,
      ...report.warnings,
    ],
  };
}

/** For the `next` of later replies. The message was written for these tasks, and may not suit others. */
function rememberFlags(run: Run, input: MergeInput, areSomeLeft: boolean): void {
  const { names, rebuild, onto, no_check, message, ...lasting } = input;
  rememberMerge(run, sameMerge({ ...lasting, message: areSomeLeft ? message : undefined }));
}

/** Parents first. `named` are those that were asked for by name, and the forks that they come after. */
function chooseForks(opened: OpenRun, given: string[]) {
  const isDropped = droppedTest(opened.run);
  const every = given.length > 0 ? selectBranches(opened, given, 'whole') : allBranches(opened);
  const selected = every.filter(({ name }) => given.length > 0 || !isDropped(name));
  const byName = selectBranches(
    opened,
    given.filter((one) => !isPattern(one)),
    'whole',
  );
  const named = new Set(namesOf(withParents(byName)));
  const forks = withParents(selected.filter((fork) => named.has(fork.name) || !fork.isCleaned()));
  return {
    forks,
    named,
    repository: repositoryOf(every.length > 0 ? every : allBranches(opened), opened),
  };
}

function repositoryOf(forks: ForkBranch[], { run }: OpenRun): Git {
  const [first] = forks;
  if (!first) {
    throw new ForksError(
      'not_found',
      `There is no worktree fork in ${run.dir}.`,
      'Only forks started with --worktree have a branch to merge.',
    );
  }
  const other = forks.find(({ repo }) => repo.cwd !== first.repo.cwd);
  if (!other) return first.repo;
  throw usageError(
    'merge',
    `${first.name} and ${other.name} are in different repositories. Name the forks of one.`,
  );
}

export function namesOf(entries: { name: string }[]): string[] {
  return entries.map(({ name }) => name);
}
