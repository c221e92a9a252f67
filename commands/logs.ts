import * as v from 'valibot';
import { flag, whole } from '../registry/fields.ts';
import { findUnfinished } from '../registry/markers.ts';
import { SelectorSchema } from '../registry/names.ts';
import { StatusSchema } from '../registry/result.ts';
import { selectJob } from '../registry/select.ts';
import { isRemote, readSpec } from '../registry/spec.ts';
import { ForksError, usageError } from '../system/errors.ts';
import { readTail } from '../system/files.ts';
import { maskSecrets } from '../system/secrets.ts';
import { Wake } from '../system/wake.ts';
import { defineCommand } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { EXCERPT_BYTES } from './core/size.ts';
import { jobView } from './views/job.ts';
import { LOG_STEPS, type LogRequest, readJobLog } from './views/job-log.ts';
import { LogEntrySchema } from './views/log.ts';

const FOLLOW_POLL_MS = 250;

export const logs = defineCommand({
  name: 'logs',
  group: 'Collect',
  summary: 'Page through what an agent said and did, and what its setup and check printed',
  effect: 'read',
  positionals: ['job'],
  input: {
    job: v.pipe(SelectorSchema, v.description('A job id, or a name for its latest job')),
    step: v.optional(v.pipe(v.picklist(LOG_STEPS), v.description('This step alone'))),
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
  examples: ['logs auth-review', 'logs auth-review --follow', 'logs auth-review --step check'],

  async run(input, context) {
    const opened = await openRun(input, context);
    const { run } = opened;
    const job = selectJob(run, input.job, 'prefix');
    const { step, cursor: given = 0 } = input;
    if (step !== undefined && step !== 'agent') assertRanHere(opened, job, step);
    const cursor = input.follow ? await follow(opened, { job, step, cursor: given }) : given;

    // The status comes first, so that a finished job's log is sure to be whole.
    const { status, ended_at: endedAt } = jobView(run, job);
    const budget = opened.budget();
    const errors = readTail(run.jobPath(job, 'agent.err'), EXCERPT_BYTES.long);
    const stderr = budget.clip(maskSecrets(errors, context.env));
    const page = readJobLog(opened, { job, step, cursor, hasEnded: endedAt !== null }, budget);
    const command = `logs ${job}${step ? ` --step ${step}` : ''} --cursor ${page.cursor}`;
    const next = page.more || endedAt === null ? opened.next(command) : null;
    return {
      data: { job, status, ...page, stderr: (status !== 'ok' && stderr) || undefined, next },
    };
  },
});

function assertRanHere({ run }: OpenRun, job: string, step: string): void {
  const spec = readSpec(run, job);
  if (!spec || !isRemote(spec)) return;
  throw new ForksError(
    'unsupported',
    `${job} is a remote job, and the whole output of its ${step} does not come back.`,
    `\`forks show ${job}\` has the end of it.`,
  );
}

/** Emits entries until the job has ended, and returns the cursor after the last. */
async function follow(opened: OpenRun, request: Omit<LogRequest, 'hasEnded'>): Promise<number> {
  const { job } = request;
  const { run, context } = opened;
  if (!context.emit) throw usageError('logs', '--follow works only on the command line.');
  const wake = new Wake([run.jobPath(job)]);
  let { cursor } = request;
  try {
    for (;;) {
      const hasEnded = findUnfinished(run, job) === null;
      const page = readJobLog(opened, { ...request, cursor, hasEnded }, opened.budget());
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
