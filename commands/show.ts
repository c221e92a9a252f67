import * as v from 'valibot';
import { readFork } from '../registry/fork.ts';
import { nameOf, SelectorSchema } from '../registry/names.ts';
import { selectJob } from '../registry/select.ts';
import { readIfPresent } from '../system/files.ts';
import { unlessDamaged } from '../system/records.ts';
import { noticeOutsideMerges } from '../workspace/merge/outside-merges.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';
import { ByteBudget, clipBytes, EXCERPT_BYTES, jsonBytes } from './core/size.ts';
import { nextForForks } from './results/next.ts';
import { JobSchema, jobView } from './views/job.ts';

const ShownJobSchema = v.object({
  ...JobSchema.entries,
  brief: v.nullable(v.string()),
  /** The data fields of its row in a task list. */
  task: v.nullable(v.record(v.string(), v.unknown())),
});
export type ShownJob = v.InferOutput<typeof ShownJobSchema>;

export const show = defineCommand({
  name: 'show',
  group: 'Collect',
  summary: "Show a job's brief, record and answer, without consuming its result",
  effect: 'read',
  positionals: ['job'],
  input: { job: v.pipe(SelectorSchema, v.description('A job id, or a name for its latest job')) },
  output: v.object({
    job: ShownJobSchema,
    omitted: v.optional(v.string()),
    next: v.nullable(v.string()),
  }),
  examples: ['show auth-review', 'show auth-review.1 --full'],

  async run(input, context) {
    const opened = await openRun(input, context);
    const { run } = opened;
    const id = selectJob(run, input.job, 'prefix');
    noticeOutsideMerges(run, context.env);
    const job = {
      ...jobView(run, id),
      brief: readIfPresent(run.jobPath(id, 'brief.md')),
      task: unlessDamaged(() => readFork(run, nameOf(id)))?.fields ?? null,
    };
    const command = job.landing === 'unmerged' ? nextForForks(run, [job.name], [job.name]) : null;
    const next = command && opened.next(command);
    if (opened.budget().admits(job)) return { data: { job, next } };
    const omitted = 'Long fields are cut short: add --full.';
    return { data: { job: shortened(job), omitted, next } };
  },
});

function shortened(job: ShownJob): ShownJob {
  const excerpt = (text: string) => clipBytes(text, EXCERPT_BYTES.long);
  const first = <Item>(items: Item[]) => new ByteBudget(false, EXCERPT_BYTES.long).take(items);
  const rest = {
    ...job,
    answer: null,
    brief: job.brief && excerpt(job.brief),
    task: jsonBytes(job.task) <= EXCERPT_BYTES.medium ? job.task : null,
    check: job.check && {
      ...job.check,
      command: excerpt(job.check.command),
      output: excerpt(job.check.output),
    },
    review: job.review && {
      ...job.review,
      reason: clipBytes(job.review.reason, EXCERPT_BYTES.medium),
    },
    reason_detail: job.reason_detail && excerpt(job.reason_detail),
    output: jsonBytes(job.output) <= EXCERPT_BYTES.long * 2 ? job.output : null,
    denials: first(job.denials),
    files_changed: job.files_changed && first(job.files_changed),
    approvals: job.approvals && first(job.approvals),
    survivors: first(job.survivors),
  };
  const budget = new ByteBudget(false);
  budget.admits(rest);
  return { ...rest, answer: job.answer && budget.clip(job.answer) };
}
