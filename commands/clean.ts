import * as v from 'valibot';
import { flag, nonNegative } from '../registry/fields.ts';
import { unfinishedMarkers } from '../registry/markers.ts';
import { JobPatternSchema, nameOf } from '../registry/names.ts';
import { forgetFinishedMerge } from '../registry/next-merge.ts';
import { removeOldOutput } from '../registry/old-output.ts';
import { forkNames, selectNames } from '../registry/select.ts';
import { readSettings } from '../registry/settings.ts';
import { usageError } from '../system/errors.ts';
import { plural } from '../system/text.ts';
import { freeChangeRefs } from '../workspace/change.ts';
import { findAbandoned, removeAbandoned } from '../workspace/clean/abandoned.ts';
import {
  type Kept,
  KeptSchema,
  type RemovalOptions,
  type Removed,
  RemovedSchema,
  removeFork,
} from '../workspace/clean/removal.ts';
import { freeIdleSlots } from '../workspace/clean/slots.ts';
import { freeTranscripts } from '../workspace/clean/transcripts.ts';
import type { ForkBranch } from '../workspace/fork-branch.ts';
import { MergeWorktree } from '../workspace/merge/merge-worktree.ts';
import { defineCommand } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { countOmitted } from './core/size.ts';
import { allBranches, branchesOf, gitFor, selectBranches } from './input/select-branch.ts';

export const clean = defineCommand({
  name: 'clean',
  group: 'Land',
  summary: 'Remove merged worktrees and branches, old raw output and transcripts',
  effect: 'destructive',
  positionals: ['names'],
  input: {
    names: v.optional(
      v.pipe(v.array(JobPatternSchema), v.description('The forks (default: every worktree fork)')),
    ),
    discard_unmerged: v.optional(flag('Also remove unmerged and uncommitted work')),
    older_than_days: v.optional(
      nonNegative('Also delete the raw output of jobs that ended longer ago than this'),
    ),
    transcripts: v.optional(
      flag('Also delete the transcripts of cleaned and expired forks; they cannot be continued'),
    ),
    abandoned: v.optional(
      flag('Clean only worktrees whose run or repository is gone, but of all your repositories'),
    ),
    dry_run: v.optional(flag('Say what would be removed, and remove nothing')),
  },
  output: v.object({
    removed: v.array(RemovedSchema),
    kept: v.array(KeptSchema),
    /** Forks that did not fit in these lists. */
    omitted: v.optional(v.number()),
    /** With --older-than-days. */
    raw_output: v.optional(v.object({ jobs: v.number(), bytes: v.number() })),
    /** With --transcripts. */
    transcripts: v.optional(v.object({ forks: v.number(), bytes: v.number() })),
    dry_run: v.optional(v.literal(true)),
    warnings: v.optional(v.array(v.string())),
    next: v.nullable(v.string()),
  }),
  examples: [
    'clean',
    'clean auth --discard-unmerged',
    'clean --older-than-days 30 --transcripts',
    'clean --abandoned --dry-run',
  ],

  async run(input, context) {
    const { names = [], older_than_days: days, dry_run: isDryRun = false } = input;
    if (names.length > 0 && days !== undefined) {
      throw usageError('clean', '--older-than-days is for the whole run, so it takes no names.');
    }
    if (input.abandoned && (names.length > 0 || days !== undefined || input.transcripts)) {
      throw usageError('clean', '--abandoned goes only with --discard-unmerged and --dry-run.');
    }
    const opened = await openRun(input, context);
    const { run } = opened;
    const options = { discard: input.discard_unmerged ?? false, isDryRun };
    const chosen = input.abandoned ? [] : chooseForks(opened, names, input.transcripts ?? false);
    const outcomes = await removeForks(opened, chosen, options);
    const cleaned = new Set(outcomes.filter(isRemoved).map(({ name }) => name));
    if (cleaned.size > 0 && !isDryRun) forgetFinishedMerge(run);
    if (names.length === 0 && !input.abandoned && !isDryRun)
      await freeIdleSlots(run, gitFor(opened));
    const atRisk = outcomes.find((outcome) => !isRemoved(outcome) && holdsWork(outcome));

    const { here, elsewhere } = names.length > 0 ? NONE_ABANDONED : findAbandoned(opened);
    for (const worktree of input.abandoned ? [...here, ...elsewhere] : here) {
      context.signal?.throwIfAborted();
      outcomes.push(await removeAbandoned(worktree, gitFor(opened), options));
    }
    const others = input.abandoned ? 0 : elsewhere.length;
    const warning =
      `Other projects have left ${plural(others, 'worktree')} whose run or repository is gone. ` +
      '`forks clean --abandoned --dry-run` shows them.';

    const freeing = { cleaned, olderThanDays: days, isDryRun };
    const named = () => (names.length > 0 ? selectNames(run, names, 'whole') : forkNames(run));
    const all = {
      removed: outcomes.filter(isRemoved),
      kept: outcomes.filter((outcome) => 'reason' in outcome),
    };
    const shown = opened.budget().share(all);
    return {
      data: {
        ...shown,
        omitted: countOmitted(all, shown),
        raw_output: days === undefined ? undefined : removeOldOutput(run, days, isDryRun),
        transcripts: input.transcripts ? await freeTranscripts(run, named(), freeing) : undefined,
        dry_run: isDryRun || undefined,
        warnings: others > 0 ? [warning] : undefined,
        next: atRisk ? opened.next(`diff ${atRisk.name}`) : null,
      },
    };
  },
});

const NONE_ABANDONED = { here: [], elsewhere: [] };

/** @param takesAnyFork A fork without a worktree still has a transcript. */
function chooseForks(opened: OpenRun, names: string[], takesAnyFork: boolean): ForkBranch[] {
  if (names.length === 0) return allBranches(opened);
  if (takesAnyFork) return branchesOf(opened, selectNames(opened.run, names, 'whole'));
  return selectBranches(opened, names, 'whole');
}

async function removeForks(opened: OpenRun, forks: ForkBranch[], options: RemovalOptions) {
  const { run, context } = opened;
  const outcomes: (Removed | Kept)[] = [];
  const [first] = forks;
  if (!first) return outcomes;
  if (!options.isDryRun) {
    await new MergeWorktree(opened, first.repo, readSettings(run)).removeAbandoned();
  }
  const unfinished = unfinishedMarkers(run).map(({ job }) => nameOf(job));
  const awaited = branchesOf(opened, unfinished).flatMap((fork) => fork.parents());
  const surroundings = { awaited: new Set(awaited.map(({ name }) => name)), surveys: new Map() };

  for (const [done, fork] of forks.entries()) {
    // Without a record, a branch or folder of that name is somebody else's.
    if (!fork.work()) continue;
    if (fork.isCleaned()) {
      const isFreed = options.discard && !options.isDryRun && fork.fork.result() !== null;
      if (isFreed) await freeChangeRefs(fork.repo, fork.worktree.branch);
      continue;
    }
    context.signal?.throwIfAborted();
    context.progress?.({ message: `Cleaning ${fork.name}`, done, total: forks.length });
    outcomes.push(await removeFork(fork, options, surroundings));
    await opened.attend();
  }
  return outcomes;
}

function isRemoved(outcome: Removed | Kept): outcome is Removed {
  return !('reason' in outcome);
}

function holdsWork({ reason }: Kept): boolean {
  return reason === 'unmerged' || reason === 'uncommitted';
}
