import * as v from 'valibot';
import { flag, text } from '../registry/fields.ts';
import { answerId, readReceipt, unansweredApprovals } from '../registry/mailbox.ts';
import { SelectorSchema } from '../registry/names.ts';
import type { Run } from '../registry/run.ts';
import { ForksError } from '../system/errors.ts';
import { isoTime } from '../system/records.ts';
import { deliver, steerableJob } from './control/deliver.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';

export const approve = defineCommand({
  name: 'approve',
  group: 'Control',
  summary: 'Answer the permission request of a job that was launched with --ask',
  effect: 'write',
  positionals: ['job', 'request'],
  input: {
    job: v.pipe(SelectorSchema, v.description('A job id, or a whole name')),
    request: text('The `request` in `attention`'),
    deny: v.optional(flag('Refuse the tool call')),
  },
  output: v.object({
    job: v.string(),
    request: v.string(),
    allowed: v.boolean(),
    next: v.string(),
  }),
  examples: ['approve auth-review.1 REQUEST', 'approve auth-review.1 REQUEST --deny'],

  async run(input, context) {
    const opened = await openRun(input, context);
    const { run } = opened;
    const { request } = input;
    const job = steerableJob(run, input.job);
    if (!unansweredApprovals(run, job).some((approval) => approval.request === request)) {
      throw new ForksError(
        'no_such_request',
        `${job} is not waiting for an answer to ${request}.`,
        'It may have one already. `forks list` shows the open requests in `attention`.',
      );
    }
    const allows = !input.deny;
    await deliver(run, job, {
      kind: 'answer',
      id: nextAnswerId(run, job, request),
      request,
      allows,
      sent_at: isoTime(),
    });
    return { data: { job, request, allowed: allows, next: opened.next('wait --all') } };
  },
});

/** The same for all who answer at once, so that one wins. An answer that was refused is used up. */
function nextAnswerId(run: Run, job: string, request: string): string {
  let id = answerId(request);
  while (readReceipt(run, job, id)?.refusal) id = answerId(id);
  return id;
}
