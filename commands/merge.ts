import * as v from 'valibot';
import { flag, flagName, positive, text } from '../registry/fields.ts';
import { NameSchema } from '../registry/names.ts';
import { readSettings } from '../registry/settings.ts';
import { ForksError, usageError } from '../system/errors.ts';
import type { ForkBranch } from '../workspace/fork-branch.ts';
import type { Git } from '../workspace/git.ts';
import { MergeQueue } from '../workspace/merge/merge-queue.ts';
import {
  LandedSchema,
  type LeftOut,
  LeftOutSchema,
  type Refusal,
} from '../workspace/merge/outcome.ts';
import { TargetBranch } from '../workspace/merge/target.ts';
import { defineCommand, EXIT } from './core/command.ts';
import { type OpenRun, openRun, quoteForShell } from './core/open-run.ts';
import { ByteBudget, clipBytes, countOmitted, EXCERPT_BYTES } from './core/size.ts';
import { allBranches, isCleaned, selectBranch, withParents } from './input/select-branch.ts';
import { mend } from './launching/resolve.ts';

export const merge = defineCommand({
  name: 'merge',
  group: 'Land',
  summary: 'Land worktree forks on a branch, one by one, checking each',
  effect: 'write',
  cleansUp: true,
  positionals: ['names'],
  input: {
    names: v.optional(
      v.pipe(v.array(NameSchema), v.description('The forks; those they come after land too')),
    ),
    all: v.optional(flag('Every worktree fork that ended ok')),
    into: v.optional(text('The branch, made from HEAD if it is new (default: the current one)')),
    check: v.optional(text('Command that must pass after each fork, or that fork is left out')),
    setup: v.optional(text("Command to run before each check (default: the fork's own)")),
    max_minutes: v.optional(positive('Deadline for one setup and check, and for each git command')),
    resolve: v.optional(flag('Have a fork that conflicts or fails the check mend that, and retry')),
  },
  output: v.object({
    into: v.string(),
    /** Where the branch stands now. */
    commit: v.string(),
    merged: v.array(LandedSchema),
    left_out: v.array(LeftOutSchema),
    /** With --all: forks that are unfinished or did not end ok. They do not change the exit code. */
    skipped: v.array(LeftOutSchema),
    /** The branch held all of their work before, or they changed nothing. */
    already_merged: v.array(v.string()),
    /** Forks that did not fit in these lists. `--full` has them all. */
    omitted: v.optional(v.number()),
    warnings: v.optional(v.array(v.string())),
    next: v.nullable(v.string()),
  }),
  examples: [`merge --all --into typescript --check 'npm test' --resolve`, 'merge auth'],

  async run(input, context) {
    const { names = [], all = false, resolve = false, check, max_minutes } = input;
    if (all === names.length > 0) throw usageError('merge', 'Name the forks, or give --all.');
    const opened = await openRun(input, context);
    const chosen = all
      ? allBranches(opened)
      : names.map((name) => selectBranch(opened, name, 'whole'));
    const settings = readSettings(opened.run, { check, max_minutes });
    if (input.setup !== undefined && settings.check === undefined) {
      throw usageError('merge', '--setup needs --check: without one, nothing runs.');
    }
    const repo = repositoryOf(chosen, opened).limited({ timeoutS: settings.max_minutes * 60 });
    const target = await TargetBranch.open(repo, input.into, context.cwd);
    const queue = new MergeQueue(opened, target, {
      check: settings.check,
      setup: input.setup,
      maxMinutes: settings.max_minutes,
      spare: settings.spare,
      mend: resolve ? (mending) => mend(opened, mending) : undefined,
      progress: context.progress,
    });
    await queue.landAll(withParents(chosen.filter((fork) => !(all && isCleaned(fork)))));

    const outcomes = [...queue.outcomes.values()];
    const refusals = outcomes.filter((outcome) => outcome.kind === 'left_out');
    const isSkipped = ({ reason }: Refusal) => all && ['not_ok', 'unfinished'].includes(reason);
    const failures = refusals.filter((refusal) => !isSkipped(refusal));
    const shown = (refusal: Refusal) => leftOutView(refusal, opened.full);
    const lists = {
      left_out: failures.map(shown),
      merged: outcomes
        .filter((outcome) => outcome.kind === 'landed')
        .map(({ kind, ...rest }) => rest),
      skipped: refusals.filter(isSkipped).map(shown),
      already_merged: outcomes
        .filter(({ kind }) => kind === 'already_merged')
        .map(({ name }) => name),
    };
    const { warnings, ...fitted } = opened.budget().share({ ...lists, warnings: queue.warnings });
    return {
      exitCode: failures.length > 0 ? EXIT.failed : EXIT.done,
      data: {
        into: target.branch,
        commit: await target.tip(),
        ...fitted,
        omitted: countOmitted(lists, fitted),
        warnings: warnings.length > 0 ? warnings : undefined,
        next: opened.next(
          nextCommand({ ...input, into: target.branch }, [...failures, ...refusals]),
        ),
      },
    };
  },
});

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

function leftOutView({ kind, isMendable, ...whole }: Refusal, full: boolean): LeftOut {
  if (full) return whole;
  const files = new ByteBudget(false, EXCERPT_BYTES.medium).take(whole.files);
  return {
    ...whole,
    reason_detail: clipBytes(whole.reason_detail, EXCERPT_BYTES.long),
    files,
    omitted_files: whole.files.length - files.length || undefined,
    output: whole.output && clipBytes(whole.output, EXCERPT_BYTES.long),
  };
}

interface Given {
  names?: string[];
  into: string;
  check?: string;
  setup?: string;
  max_minutes?: number;
  resolve?: boolean;
}

/** @param refusals The most pressing first. */
function nextCommand(given: Given, refusals: Refusal[]): string {
  const [first] = refusals;
  if (!first) return 'clean';
  if (first.reason === 'unfinished') return `wait ${first.name}`;
  if (given.resolve || !refusals.some(({ isMendable }) => isMendable)) return `show ${first.name}`;

  const flags = (['into', 'check', 'setup', 'max_minutes'] as const).flatMap((key) =>
    given[key] === undefined ? [] : `${flagName(key)} ${quoteForShell(String(given[key]))}`,
  );
  return ['merge', given.names?.join(' ') || '--all', ...flags, '--resolve'].join(' ');
}
