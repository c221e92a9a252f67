import * as v from 'valibot';
import { flagName } from '../registry/fields.ts';
import { isExclusion } from '../registry/names.ts';
import { usageError } from '../system/errors.ts';
import {
  LandedSchema,
  type LeftOut,
  LeftOutSchema,
  type Refusal,
} from '../workspace/merge/outcome.ts';
import { defineCommand, EXIT } from './core/command.ts';
import { openRun } from './core/open-run.ts';
import { ByteBudget, clipBytes, countOmitted, EXCERPT_BYTES } from './core/size.ts';
import { MERGE_INPUT, type MergeInput, mergeForks, namesOf } from './launching/merge-forks.ts';
import { nextAfterMerge } from './results/next-merge.ts';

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
  input: MERGE_INPUT,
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
    assertCompatible(input);
    const opened = await openRun(input, context);
    const { target, failures, skipped, undo, ...report } = await mergeForks(opened, input);
    const isDryRun = input.dry_run;
    const shown = (refusal: Refusal) => leftOutView(refusal, opened.full);
    const settled = report.outcomes.filter((outcome) => outcome.kind === 'already_merged');
    const lists = {
      left_out: failures.map(shown),
      merged: report.outcomes
        .filter((outcome) => outcome.kind === 'landed')
        .map(({ kind, subject, ...rest }) => (isDryRun ? { ...rest, subject } : rest)),
      skipped: skipped.map(shown),
      already_merged: namesOf(settled),
    };
    const { warnings, unchanged, ...fitted } = opened.budget().share({
      ...lists,
      unchanged: namesOf(settled.filter(({ isUnchanged }) => isUnchanged)),
      warnings: report.warnings,
    });
    const given = { ...input, into: input.apply ? undefined : target.branch };
    const next = nextAfterMerge(opened.run, given, [...failures, ...report.outcomes]);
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
        undo,
        previous: report.previous,
        next: next && opened.next(next),
      },
    };
  },
});

function assertCompatible(input: MergeInput): void {
  const { names = [], all } = input;
  if (all ? !names.every(isExclusion) : names.length === 0)
    throw usageError('merge', 'Name the forks, or give --all.');
  const isGiven = (name: string) => Boolean(Reflect.get(input, name));
  for (const [flag, others] of Object.entries(EXCLUSIVE)) {
    const other = isGiven(flag) && others.find(isGiven);
    if (typeof other === 'string')
      throw usageError('merge', `${flagName(flag)} does not go with ${flagName(other)}.`);
  }
  if (input.onto && !input.rebuild) throw usageError('merge', '--onto needs --rebuild.');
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
