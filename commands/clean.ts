import * as v from 'valibot';
import { flag, nonNegative } from '../registry/fields.ts';
import { NameSchema } from '../registry/names.ts';
import { removeOldOutput } from '../registry/old-output.ts';
import { readSettings } from '../registry/settings.ts';
import { usageError } from '../system/errors.ts';
import { MergeWorktree } from '../workspace/merge/merge-worktree.ts';
import {
  type Kept,
  KeptSchema,
  type Removed,
  RemovedSchema,
  removeFork,
} from '../workspace/removal.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';
import { countOmitted } from './core/size.ts';
import { allBranches, isCleaned, selectBranch } from './input/select-branch.ts';

export const clean = defineCommand({
  name: 'clean',
  group: 'Land',
  summary: 'Remove merged worktrees and branches, and old raw output',
  effect: 'destructive',
  positionals: ['names'],
  input: {
    names: v.optional(
      v.pipe(v.array(NameSchema), v.description('The forks (default: every worktree fork)')),
    ),
    discard_unmerged: v.optional(flag('Also remove unmerged and uncommitted work')),
    older_than_days: v.optional(
      nonNegative('Also delete the raw output of jobs that ended longer ago than this'),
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
    dry_run: v.optional(v.literal(true)),
    next: v.nullable(v.string()),
  }),
  examples: ['clean', 'clean auth --discard-unmerged', 'clean --older-than-days 30'],

  async run(input, context) {
    const { names = [], older_than_days: days, dry_run: isDryRun = false } = input;
    if (names.length > 0 && days !== undefined) {
      throw usageError('clean', '--older-than-days is for the whole run, so it takes no names.');
    }
    const opened = await openRun(input, context);
    const chosen =
      names.length > 0
        ? names.map((name) => selectBranch(opened, name, 'whole'))
        : allBranches(opened);
    if (chosen[0] && !isDryRun) {
      await MergeWorktree.removeAbandoned(opened, chosen[0].repo, readSettings(opened.run).spare);
    }

    const options = { discard: input.discard_unmerged ?? false, isDryRun };
    const allRemoved: Removed[] = [];
    const allKept: Kept[] = [];
    for (const [done, fork] of chosen.entries()) {
      // Without a record, a branch or folder of that name is somebody else's.
      if (!fork.work() || isCleaned(fork)) continue;
      context.signal?.throwIfAborted();
      context.progress?.({ message: `Cleaning ${fork.name}`, done, total: chosen.length });
      const outcome = await removeFork(fork, options);
      if ('reason' in outcome) allKept.push(outcome);
      else allRemoved.push(outcome);
      await opened.attend();
    }

    const all = { removed: allRemoved, kept: allKept };
    const shown = opened.budget().share(all);
    const atRisk = allKept.find(({ reason }) => reason === 'unmerged' || reason === 'uncommitted');
    return {
      data: {
        ...shown,
        omitted: countOmitted(all, shown),
        raw_output: days === undefined ? undefined : removeOldOutput(opened.run, days, isDryRun),
        dry_run: isDryRun || undefined,
        next: atRisk ? opened.next(`diff ${atRisk.name}`) : null,
      },
    };
  },
});
