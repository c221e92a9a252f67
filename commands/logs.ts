import * as v from 'valibot';
import { flag, whole } from '../registry/fields.ts';
import { findUnfinished } from '../registry/markers.ts';
import { SelectorSchema } from '../registry/names.ts';
import { StatusSchema } from '../registry/result.ts';
import { selectJob } from '../registry/select.ts';
import { usageError } from '../system/errors.ts';
import { readTail } from '../system/files.ts';
import { Wake } from '../system/wake.ts';
import { defineCommand } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { EXCERPT_BYTES } from './core/size.ts';
import { jobView } from './views/job.ts';
import { LogEntrySchema, readLog } from './views/log.ts';

const FOLLOW_POLL_MS = 250;

export const logs = defineCommand({
  name: 'logs',
  group: 'Collect',
  summary: 'Page through what an agent said and did',
  effect: 'read',
  positionals: ['job'],
  input: {
    job: v.pipe(SelectorSchema, v.description('A job id, or a name for its latest job')),
    cursor: v.optional(whole(0, 'Go on from the `cursor` of an earlier reply')),
    follow: v.optional(flag('Stream entries until the job ends')),
  },
  output: v.object({
    job: v.string(),
    status: StatusSchema,
    entries: v.array(LogEntrySchema),
    cursor: v.number(),
    more: v.boolean(),
    /** The end of the agent's standard error, unless the job ended `ok`. */
    stderr: v.optional(v.string()),
    next: v.nullable(v.string()),
  }),
  examples: ['logs auth-review', 'logs auth-review --follow'],

  async run(input, context) {
    const opened = await openRun(input, context);
    const { run } = opened;
    const job = selectJob(run, input.job, 'prefix');
    const from = input.follow ? await follow(opened, job, input.cursor ?? 0) : (input.cursor ?? 0);

    // The status comes first, so that a finished job's log is sure to be whole.
    const { status, ended_at: endedAt } = jobView(run, job);
    const budget = opened.budget();
    const stderr = budget.clip(readTail(run.jobPath(job, 'agent.err'), EXCERPT_BYTES.long));
    const page = readLog(run, job, from, opened.full, budget);
    const next =
      page.more || endedAt === null ? opened.next(`logs ${job} --cursor ${page.cursor}`) : null;
    return {
      data: { job, status, ...page, stderr: (status !== 'ok' && stderr) || undefined, next },
    };
  },
});

/** Emits entries until the job has ended, and returns the cursor after the last. */
async function follow(opened: OpenRun, job: string, from: number): Promise<number> {
  const { run, context } = opened;
  if (!context.emit) throw usageError('logs', '--follow works only on the command line.');
  const wake = new Wake([run.jobPath(job)]);
  let cursor = from;
  try {
    for (;;) {
      const hasEnded = findUnfinished(run, job) === null;
      const page = readLog(run, job, cursor, opened.full);
      for (const entry of page.entries) context.emit(entry);
      cursor = page.cursor;
      if (page.more) continue;
      if (hasEnded || context.signal?.aborted) return cursor;
      await wake.next(FOLLOW_POLL_MS);
      await opened.attend();
    }
  } finally {
    wake.close();
  }
}
