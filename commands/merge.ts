import * as v from 'valibot';
import { droppedTest } from '../registry/dropped.ts';
import { flag, flagName, list, positive, text } from '../registry/fields.ts';
import { rememberMerge } from '../registry/landing.ts';
import { isExclusion, isPattern, JobPatternSchema } from '../registry/names.ts';
import { ISOLATION_FLAGS, readSettings } from '../registry/settings.ts';
import { upgradeRun } from '../supervisor/upgrade.ts';
import { ForksError, usageError } from '../system/errors.ts';
import type { ForkBranch } from '../workspace/fork-branch.ts';
import { withParents } from '../workspace/fork-branch.ts';
import type { Git } from '../workspace/git.ts';
import {
  LandedSchema,
  type LeftOut,
  LeftOutSchema,
  leftOut,
  type Refusal,
} from '../workspace/merge/outcome.ts';
import type { MergeOptions, MergeReport } from '../workspace/merge/queue.ts';
import { MergeQueue } from '../workspace/merge/queue.ts';
import { Rebuild } from '../workspace/merge/rebuild.ts';
import { baseForRebuild } from '../workspace/merge/rebuild-base.ts';
import { judgeAttempts } from '../workspace/merge/rivals.ts';
import { chooseBranch, TargetBranch } from '../workspace/merge/target.ts';
import { WorkingTreeTarget } from '../workspace/merge/working-tree.ts';
import { wantsSignatures } from '../workspace/signing.ts';
import { defineCommand, EXIT } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { ByteBudget, clipBytes, countOmitted, EXCERPT_BYTES } from './core/size.ts';
import { allBranches, selectBranches } from './input/select-branch.ts';
import { resolveFork } from './launching/resolve.ts';
import { nextAfterMerge, sameMerge } from './results/next-merge.ts';
import { commitMessages } from './tasks/commit-messages.ts';

/** They widen the sandbox in which the work of sandboxed forks is set up and checked. */
const SANDBOX_FLAGS = v.pick(v.object(ISOLATION_FLAGS), [
  'allow_read',
  'allow_write',
  'allow_host',
  'pass_env',
  'unconfined_checks',
]).entries;

const SKIPPED: LeftOut['reason'][] = ['not_ok', 'unfinished', 'undecided', 'superseded', 'dropped'];
/** Each flag, with those that it does not go with. */
const EXCLUSIVE = {
  apply: ['into', 'squash', 'message', 'rebuild'],
  no_check: ['check', 'setup'],
  dry_run: ['resolve'],
} as const;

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
    /** With --apply: a shell command that takes the work out again. */
    undo: v.optional(v.string()),
    /** With --rebuild: the ref that keeps the branch as it was. */
    previous: v.optional(v.string()),
    dry_run: v.optional(v.literal(true)),
    /** Forks that did not fit in these lists. `--full` has them all. */
    omitted: v.optional(v.number()),
    warnings: v.optional(v.array(v.string())),
    next: v.nullable(v.string()),
  }),
  examples: [
    `merge --all --into typescript --check 'npm test' --resolve`,
    `merge --all --squash --message 'refactor: convert {line}' --check 'npm test' --batch`,
    'merge --all --apply',
    'merge --all --into pr --rebuild --onto main --union CHANGELOG.md',
    `merge 'fix-*' --dry-run`,
    'merge auth',
  ],

  async run(input, context) {
    const { names = [], all = false, dry_run: isDryRun = false, check, max_minutes } = input;
    if (all ? !names.every(isExclusion) : names.length === 0)
      throw usageError('merge', 'Name the forks, or give --all.');
    assertCompatible(input);
    const opened = await openRun(input, context);
    const { run } = opened;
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
      maxMinutes: settings.max_minutes,
      spare: settings.spare,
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
    const report: MergeReport & { previous?: string } =
      onto === null
        ? await new MergeQueue(opened, target, forks, options).landAll()
        : await new Rebuild(
            opened,
            target,
            { onto, all: everyFork, chosen: forks, named, isFatal },
            options,
          ).run();

    const refusals = report.outcomes.filter((outcome) => outcome.kind === 'left_out');
    const failures = refusals.filter(isFatal);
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
      rememberMerge(
        opened.run,
        sameMerge({
          ...input,
          names: [],
          message,
          rebuild: undefined,
          onto: undefined,
          no_check: undefined,
        }),
      );
    }
    const given = { ...input, into: workingTree ? undefined : target.branch };
    const next = nextAfterMerge(run, given, [...failures, ...report.outcomes]);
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
        undo: workingTree?.undoCommand() ?? undefined,
        previous: report.previous,
        next: next && opened.next(next),
      },
    };
  },
});

function assertCompatible(input: Record<string, unknown>): void {
  for (const [flag, others] of Object.entries(EXCLUSIVE)) {
    const other = input[flag] && others.find((name) => input[name]);
    if (typeof other === 'string')
      throw usageError('merge', `${flagName(flag)} does not go with ${flagName(other)}.`);
  }
  if (input.onto && !input.rebuild) throw usageError('merge', '--onto needs --rebuild.');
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
