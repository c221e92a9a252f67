import * as v from 'valibot';
import { contestOf } from '../registry/attempts.ts';
import { flag, flagName, positive, text } from '../registry/fields.ts';
import { rememberMerge } from '../registry/landing.ts';
import { isPattern, JobPatternSchema } from '../registry/names.ts';
import type { Run } from '../registry/run.ts';
import { readSettings } from '../registry/settings.ts';
import { upgradeRun } from '../supervisor/upgrade.ts';
import { ForksError, usageError } from '../system/errors.ts';
import type { ForkBranch } from '../workspace/fork-branch.ts';
import type { Git } from '../workspace/git.ts';
import {
  LandedSchema,
  type LeftOut,
  LeftOutSchema,
  type MergeOutcome,
  type Refusal,
} from '../workspace/merge/outcome.ts';
import { MergeQueue } from '../workspace/merge/queue.ts';
import { judgeAttempts } from '../workspace/merge/rivals.ts';
import { TargetBranch } from '../workspace/merge/target.ts';
import { wantsSignatures } from '../workspace/signing.ts';
import { defineCommand, EXIT } from './core/command.ts';
import { type OpenRun, openRun, quoteForShell } from './core/open-run.ts';
import { ByteBudget, clipBytes, countOmitted, EXCERPT_BYTES } from './core/size.ts';
import { allBranches, selectBranches, withParents } from './input/select-branch.ts';
import { resolveFork } from './launching/resolve.ts';
import { commitMessages } from './tasks/commit-messages.ts';

const SKIPPED: LeftOut['reason'][] = ['not_ok', 'unfinished', 'undecided', 'superseded'];

export const merge = defineCommand({
  name: 'merge',
  group: 'Land',
  summary: 'Land worktree forks on a branch, and check the result',
  effect: 'write',
  cleansUp: true,
  positionals: ['names'],
  input: {
    names: v.optional(
      v.pipe(v.array(JobPatternSchema), v.description('The forks; those they come after land too')),
    ),
    all: v.optional(flag('Every worktree fork that ended ok')),
    into: v.optional(text('The branch, made from HEAD if it is new (default: the current one)')),
    check: v.optional(text('Command that must pass after each fork, or that fork is left out')),
    setup: v.optional(text("Command to run before each check (default: the fork's own)")),
    max_minutes: v.optional(positive('Deadline for one setup and check, and for each git command')),
    resolve: v.optional(flag('Have a fork that conflicts or fails the check mend that, and retry')),
    squash: v.optional(flag('Make one commit for each fork, with its report as the body')),
    message: v.optional(text("Each commit's message; {FIELD} is filled from the fork's task")),
    batch: v.optional(flag('Set up and check once for all, and bisect only if that fails')),
    dry_run: v.optional(flag('Merge and check, but move no branch')),
  },
  output: v.object({
    into: v.string(),
    /** Where the branch stands now, or in a dry run would stand. */
    commit: v.string(),
    merged: v.array(LandedSchema),
    left_out: v.array(LeftOutSchema),
    /** Not named, and unfinished, not ok or a rival attempt. They do not change the exit code. */
    skipped: v.array(LeftOutSchema),
    /** The branch held all of their work before, or they changed nothing. */
    already_merged: v.array(v.string()),
    /** Those of `already_merged` that changed nothing. */
    unchanged: v.array(v.string()),
    /** How many commits were checked. */
    checks: v.number(),
    dry_run: v.optional(v.literal(true)),
    /** Forks that did not fit in these lists. `--full` has them all. */
    omitted: v.optional(v.number()),
    warnings: v.optional(v.array(v.string())),
    next: v.nullable(v.string()),
  }),
  examples: [
    `merge --all --into typescript --check 'npm test' --resolve`,
    `merge --all --squash --message 'refactor: convert {line}' --check 'npm test' --batch`,
    `merge 'fix-*' --dry-run`,
    'merge auth',
  ],

  async run(input, context) {
    const { names = [], all = false, dry_run: isDryRun = false, check, max_minutes } = input;
    if (all === names.length > 0) throw usageError('merge', 'Name the forks, or give --all.');
    if (isDryRun && input.resolve) {
      throw usageError(
        'merge',
        '--resolve pays forks to change their work, so it has no --dry-run.',
      );
    }
    const opened = await openRun(input, context);
    const { forks, named, repository } = chooseForks(opened, names);
    const settings = readSettings(opened.run, { check, max_minutes });
    if (input.setup !== undefined && settings.check === undefined) {
      throw usageError('merge', '--setup needs --check: without one, nothing runs.');
    }
    const repo = repository.limited({ timeoutS: settings.max_minutes * 60 });
    const wording = commitMessages(opened.run, namesOf(forks), input.message);
    const attempts = await judgeAttempts(forks, named);
    if (!isDryRun) await upgradeRun(opened.run, context.env);
    const { target, warnings: obstacles } = isDryRun
      ? await TargetBranch.imagine(repo, input.into, context.cwd)
      : { target: await TargetBranch.open(repo, input.into, context.cwd), warnings: [] };

    const report = await new MergeQueue(opened, target, forks, {
      check: settings.check,
      setup: input.setup,
      maxMinutes: settings.max_minutes,
      spare: settings.spare,
      isBatch: input.batch ?? false,
      isSquash: input.squash ?? false,
      isDryRun,
      messages: wording.messages,
      signs: !isDryRun && wantsSignatures(repo),
      objections: attempts.refusals,
      resolve: input.resolve ? (resolution) => resolveFork(opened, resolution) : undefined,
      progress: context.progress,
    }).landAll();

    const refusals = report.outcomes.filter((outcome) => outcome.kind === 'left_out');
    const isSkipped = ({ name, reason }: Refusal) => !named.has(name) && SKIPPED.includes(reason);
    const failures = refusals.filter((refusal) => !isSkipped(refusal));
    const shown = (refusal: Refusal) => leftOutView(refusal, opened.full);
    const settled = report.outcomes.filter((outcome) => outcome.kind === 'already_merged');
    const lists = {
      left_out: failures.map(shown),
      merged: report.outcomes
        .filter((outcome) => outcome.kind === 'landed')
        .map(({ kind, subject, ...rest }) => (isDryRun ? { ...rest, subject } : rest)),
      skipped: refusals.filter(isSkipped).map(shown),
      already_merged: namesOf(settled),
    };
    const { warnings, unchanged, ...fitted } = opened.budget().share({
      ...lists,
      unchanged: namesOf(settled.filter(({ isUnchanged }) => isUnchanged)),
      warnings: [...obstacles, ...attempts.warnings, ...wording.warnings, ...report.warnings],
    });
    if (!isDryRun) {
      // The message was written for these tasks, and may not suit the next.
      const message = refusals.length > 0 ? input.message : undefined;
      rememberMerge(opened.run, sameMerge({ ...input, names: [], message }));
    }
    const given = { ...input, into: target.branch };
    return {
      exitCode: failures.length > 0 ? EXIT.failed : EXIT.done,
      data: {
        into: target.branch,
        commit: await target.tip(),
        ...fitted,
        unchanged,
        checks: report.checks,
        dry_run: isDryRun || undefined,
        omitted: countOmitted(lists, fitted),
        warnings: warnings.length > 0 ? warnings : undefined,
        next: opened.next(nextCommand(opened.run, given, [...failures, ...report.outcomes])),
      },
    };
  },
});

/** Parents first. `named` are those that were asked for by name, and the forks that they come after. */
function chooseForks(opened: OpenRun, given: string[]) {
  const selected = given.length > 0 ? selectBranches(opened, given, 'whole') : allBranches(opened);
  const byName = selectBranches(
    opened,
    given.filter((one) => !isPattern(one)),
    'whole',
  );
  const named = new Set(namesOf(withParents(byName)));
  const forks = withParents(selected.filter((fork) => named.has(fork.name) || !fork.isCleaned()));
  return { forks, named, repository: repositoryOf(selected, opened) };
}

function namesOf(entries: { name: string }[]): string[] {
  return entries.map(({ name }) => name);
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

function leftOutView({ kind, isResolvable, ...whole }: Refusal, full: boolean): LeftOut {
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
  into?: string;
  check?: string;
  setup?: string;
  max_minutes?: number;
  message?: string;
  squash?: boolean;
  batch?: boolean;
  resolve?: boolean;
  dry_run?: boolean;
}

/** @param outcomes The most pressing first. */
function nextCommand(run: Run, given: Given, outcomes: MergeOutcome[]): string {
  const refusals = outcomes
    .filter((outcome) => outcome.kind === 'left_out')
    .filter(({ reason }) => reason !== 'superseded');
  const canBeResolved = !given.resolve && refusals.some(({ isResolvable }) => isResolvable);
  if (given.dry_run && outcomes.some(({ kind }) => kind === 'landed')) return sameMerge(given);
  const [first] = refusals;
  if (!first) return 'clean';
  if (first.reason === 'unfinished') return `wait ${first.name}`;
  if (canBeResolved) return `${sameMerge(given)} --resolve`;
  const undecided = refusals.find(({ reason }) => reason === 'undecided');
  const contest = undecided && contestOf(run, undecided.name);
  return contest === undefined ? `show ${first.name}` : `results '${contest}-*'`;
}

function sameMerge(given: Given): string {
  const values = (['into', 'check', 'setup', 'max_minutes', 'message'] as const).flatMap((key) =>
    given[key] === undefined ? [] : `${flagName(key)} ${quoteForShell(String(given[key]))}`,
  );
  const switches = (['squash', 'batch'] as const).filter((key) => given[key]).map(flagName);
  const forks = given.names?.map(quoteForShell).join(' ') || '--all';
  return ['merge', forks, ...values, ...switches].join(' ');
}
