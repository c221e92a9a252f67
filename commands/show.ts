import * as v from 'valibot';
import { SelectorSchema } from '../registry/names.ts';
import { selectJob } from '../registry/select.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';
import { ByteBudget, clipBytes, EXCERPT_BYTES, jsonBytes } from './core/size.ts';
import { JobSchema, type JobView, jobView } from './views/job.ts';

export const show = defineCommand({
  name: 'show',
  group: 'Collect',
  summary: "Show a job's whole record and answer, without consuming its result",
  effect: 'read',
  positionals: ['job'],
  input: { job: v.pipe(SelectorSchema, v.description('A job id, or a name for its latest job')) },
  output: v.object({ job: JobSchema, omitted: v.optional(v.string()) }),
  examples: ['show auth-review', 'show auth-review.1 --full'],

  async run(input, context) {
    const { run } = await openRun(input, context);
    const job = jobView(run, selectJob(run, input.job, 'prefix'));
    if (new ByteBudget(input.full ?? false).admits(job)) return { data: { job } };
    return { data: { job: shortened(job), omitted: 'Long fields are cut short: add --full.' } };
  },
});

function shortened(job: JobView): JobView {
  const excerpt = (text: string) => clipBytes(text, EXCERPT_BYTES.long);
  const first = <Item>(items: Item[]) => new ByteBudget(false, EXCERPT_BYTES.long).take(items);
  const rest = {
    ...job,
    answer: null,
    check: job.check && {
      ...job.check,
      command: excerpt(job.check.command),
      output: excerpt(job.check.output),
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
