import { randomUUID } from 'node:crypto';
import * as v from 'valibot';
import { flag } from '../registry/fields.ts';
import { SelectorSchema } from '../registry/names.ts';
import type { Run } from '../registry/run.ts';
import { isReview, readSpec } from '../registry/spec.ts';
import { renderTemplate } from '../supervisor/plan/templates.ts';
import { ForksError } from '../system/errors.ts';
import { isoTime } from '../system/records.ts';
import { continueHint, deliver, steerableJob } from './control/deliver.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';
import { BRIEF_FLAGS, readBrief } from './input/brief.ts';

export const send = defineCommand({
  name: 'send',
  group: 'Control',
  summary: 'Steer a running job with a message, which it reads after its current tool call',
  effect: 'write',
  positionals: ['job'],
  input: {
    job: v.pipe(SelectorSchema, v.description('A job id, or a whole name')),
    ...BRIEF_FLAGS,
    interrupt: v.optional(flag('Stop its current turn first')),
  },
  output: v.object({ job: v.string(), delivered: v.boolean(), next: v.string() }),
  examples: [`send auth-review --prompt 'Leave the tests alone' --interrupt`],

  async run(input, context) {
    const opened = await openRun(input, context);
    const { run } = opened;
    const text = renderTemplate(run, 'send', { brief: await readBrief(input, context) });
    const job = steerableJob(run, input.job);
    assertNoReview(run, job);
    const interrupts = input.interrupt ?? false;
    await deliver(run, job, {
      kind: 'message',
      id: randomUUID(),
      text,
      interrupts,
      sent_at: isoTime(),
    });
    return { data: { job, delivered: true, next: opened.next(`wait ${job}`) } };
  },
});

/** The message is meant for the author, and the reviewer must judge by its criteria alone. */
function assertNoReview(run: Run, job: string): void {
  const spec = readSpec(run, job);
  if (!spec || !isReview(spec)) return;
  throw new ForksError(
    'not_running',
    `${spec.name} has finished its work, and is being reviewed.`,
    continueHint(job),
  );
}
