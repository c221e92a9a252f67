import * as v from 'valibot';
import { positive } from '../registry/fields.ts';
import { findUnfinished } from '../registry/markers.ts';
import { nameOf, SelectorSchema } from '../registry/names.ts';
import { readDeadline, readHeartbeat, writeDeadline } from '../registry/running.ts';
import { selectJob } from '../registry/select.ts';
import { readSpec } from '../registry/spec.ts';
import { ageNow } from '../supervisor/job/poll-schedule.ts';
import { ForksError } from '../system/errors.ts';
import { isoTime } from '../system/records.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';
import { assertLocal } from './launching/remote.ts';

export const renew = defineCommand({
  name: 'renew',
  group: 'Control',
  summary: "Extend an unfinished job's deadline",
  effect: 'write',
  positionals: ['job'],
  input: {
    job: v.pipe(SelectorSchema, v.description('A job id, or a whole name')),
    max_minutes: v.optional(
      positive("Leave it at least this long from now (default: the job's own limit)"),
    ),
  },
  output: v.object({
    job: v.string(),
    remaining_s: v.number(),
    /** Null while the job is queued, since its time counts from its start. */
    deadline_at: v.nullable(v.string()),
    next: v.string(),
  }),
  examples: ['renew auth-review --max-minutes 90'],

  async run(input, context) {
    const opened = await openRun(input, context);
    const { run } = opened;
    const job = selectJob(run, input.job, 'whole');
    const marker = findUnfinished(run, job);
    const limit = readSpec(run, job)?.settings.max_minutes;
    if (!marker || limit === undefined) {
      throw new ForksError(
        'not_running',
        `${job} has finished.`,
        `Use \`forks continue ${nameOf(job)}\`.`,
      );
    }
    assertLocal(run, job, 'have its deadline moved');

    const ageS = ageNow(readHeartbeat(run, job));
    const deadlineS = Math.max(
      readDeadline(run, job, limit),
      ageS + (input.max_minutes ?? limit) * 60,
    );
    writeDeadline(run, job, deadlineS);
    const remainingS = Math.round(deadlineS - ageS);
    const deadlineAt = marker.stage === 'running' ? isoTime(Date.now() + remainingS * 1000) : null;
    return {
      data: {
        job,
        remaining_s: remainingS,
        deadline_at: deadlineAt,
        next: opened.next(`wait ${job}`),
      },
    };
  },
});
