import * as v from 'valibot';
import { readBases } from '../registry/bases.ts';
import { text } from '../registry/fields.ts';
import { JobPatternSchema } from '../registry/names.ts';
import type { Run } from '../registry/run.ts';
import { forkNames, selectNames } from '../registry/select.ts';
import { ForksError, usageError } from '../system/errors.ts';
import { plural } from '../system/text.ts';
import { Git } from '../workspace/git.ts';
import { noticeOutsideMerges } from '../workspace/merge/outside-merges.ts';
import { type Context, defineCommand } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { EXCERPT_BYTES } from './core/size.ts';
import { elementsOf } from './results/each.ts';
import { nextForForks } from './results/next.ts';
import {
  type ForkSnapshot,
  type ResultRow,
  ResultRowSchema,
  readRow,
  shortRow,
  snapshotForks,
} from './results/row.ts';

const ElementRowSchema = v.looseObject({ fork: v.string() });

export const results = defineCommand({
  name: 'results',
  group: 'Collect',
  summary: "Tabulate the forks' answers, changes and costs, without consuming them",
  effect: 'read',
  positionals: ['names'],
  input: {
    names: v.optional(
      v.pipe(v.array(JobPatternSchema), v.description('Forks, or patterns with * (default: all)')),
    ),
    each: v.optional(text('A row for each element of this array in `output`, fit for --tasks')),
    into: v.optional(text("Only the work on this branch (--format pr: the last merge's)")),
  },
  output: v.object({
    results: v.array(v.union([ResultRowSchema, ElementRowSchema])),
    /** With `--each`: the array that the rows come from. */
    each: v.optional(v.string()),
    omitted: v.optional(v.string()),
    warnings: v.optional(v.array(v.string())),
    next: v.nullable(v.string()),
  }),
  examples: [
    `results 'bug-*'`,
    'results --format pr > pr.md',
    `results 'au-*' --each findings --format jsonl | forks fork api --tasks - --prompt 'Fix: {title}'`,
  ],

  async run(input, context) {
    const opened = await openRun(input, context);
    const { run } = opened;
    const { each, names = [] } = input;
    if (each !== undefined && context.isPullRequest) {
      throw usageError('results', '--format pr describes forks, so it cannot have --each.');
    }
    noticeOutsideMerges(run, context.env);
    const forks = snapshotForks(run, selectForks(opened, names));
    const onBranch = await readOnBranch(run, forks, input.into, context);
    const count = (onBranch ?? forks).length;
    function* forkRows() {
      if (onBranch) yield* onBranch;
      else for (const fork of forks) yield readRow(run, fork);
    }

    const elements = each === undefined ? null : elementsOf(forkRows, each);
    const rest = {
      each,
      warnings: elements?.warnings.length ? elements.warnings : undefined,
      next: nextAfter(opened, forks, names),
    };
    if (context.isExport)
      return { data: { results: [], ...rest }, rows: elements?.rows ?? forkRows };

    const shown = elements
      ? opened.budget().take(elements.rows())
      : fitForks(opened, forkRows, count);
    const cut = (elements?.count ?? count) - shown.length;
    const isShortened = !elements && shown.some(({ truncated }) => truncated);
    return { data: { results: shown, omitted: describeOmitted(cut, isShortened), ...rest } };
  },
});

function selectForks({ run }: OpenRun, given: string[]): string[] {
  if (given.length === 0) return forkNames(run);
  const names = selectNames(run, given, 'prefix');
  const base = readBases(run).find(({ name }) => names.includes(name));
  if (!base) return names;
  throw new ForksError(
    'not_a_fork',
    `${base.name} is a base, and only forks have results.`,
    `\`forks results\` has every fork, and \`forks show ${base.name}\` the training.`,
  );
}

/** Null if no branch was asked for. */
async function readOnBranch(
  run: Run,
  forks: ForkSnapshot[],
  into: string | undefined,
  { cwd, env, isPullRequest }: Context,
): Promise<ResultRow[] | null> {
  if (into === undefined && !isPullRequest) return null;
  const { lastTarget, rowsOnBranch } = await import('./results/on-branch.ts');
  return rowsOnBranch(run, forks, into ?? lastTarget(run), new Git(cwd, env));
}

/** All rows matter more than whole ones, so their long fields are cut before any is left out. */
function fitForks(opened: OpenRun, rows: () => Iterable<ResultRow>, count: number): ResultRow[] {
  function* shortened(bytes: number) {
    for (const row of rows()) yield shortRow(row, bytes);
  }
  let shown = opened.budget().take(rows());
  for (const bytes of [EXCERPT_BYTES.long, EXCERPT_BYTES.medium, EXCERPT_BYTES.short]) {
    if (shown.length < count) shown = opened.budget().take(shortened(bytes));
  }
  return shown;
}

function describeOmitted(cut: number, isShortened: boolean): string | undefined {
  const advice = 'add --full, or --format jsonl.';
  if (cut > 0) return `${plural(cut, 'more row')} did not fit: ${advice}`;
  return isShortened ? `Long fields are cut short: ${advice}` : undefined;
}

function nextAfter(opened: OpenRun, forks: ForkSnapshot[], given: string[]): string | null {
  const names = forks.map(({ name }) => name);
  const isUnfinished = forks.some(({ marker }) => marker);
  const command = isUnfinished ? 'wait --all' : nextForForks(opened.run, names, given);
  return command && opened.next(command);
}
