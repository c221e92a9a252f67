import * as v from 'valibot';
import { SelectorSchema } from '../registry/names.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';
import { CONTENT_BYTES, clipBytes, jsonBytes, Room } from './core/size.ts';
import { selectJob } from './input/select.ts';
import { JobSchema, type JobView, jobView } from './views/job.ts';

const DETAIL_BYTES = 2500;
const LIST_BYTES = 1500;
const OUTPUT_BYTES = 4000;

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
    if (input.full || jsonBytes(job) <= CONTENT_BYTES) return { data: { job } };
    return { data: { job: shortened(job), omitted: 'Long fields are cut short: add --full.' } };
  },
});

function shortened(job: JobView): JobView {
  const rest = {
    ...job,
    answer: null,
    check: job.check && {
      ...job.check,
      command: clipBytes(job.check.command, LIST_BYTES),
      output: clipBytes(job.check.output, DETAIL_BYTES),
    },
    reason_detail: job.reason_detail && clipBytes(job.reason_detail, DETAIL_BYTES),
    output: jsonBytes(job.output) <= OUTPUT_BYTES ? job.output : null,
    denials: new Room(false, LIST_BYTES).take(job.denials),
    files_changed: job.files_changed && new Room(false, LIST_BYTES).take(job.files_changed),
    approvals: job.approvals && new Room(false, OUTPUT_BYTES).take(job.approvals),
    survivors: new Room(false, LIST_BYTES).take(job.survivors),
  };
  return { ...rest, answer: job.answer && clipBytes(job.answer, CONTENT_BYTES - jsonBytes(rest)) };
}
