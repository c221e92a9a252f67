// What `kill` and `expire` share.

import * as v from 'valibot';
import { updateBase } from '../../registry/bases.ts';
import { withLock } from '../../registry/lock.ts';
import type { Marker } from '../../registry/markers.ts';
import { type Ending, ProcessSchema } from '../../registry/result.ts';
import { abandonCallbacks } from '../../supervisor/queue/callbacks.ts';
import { terminate } from '../../supervisor/terminate.ts';
import { EXIT, type Reply } from '../core/command.ts';
import type { OpenRun } from '../core/open-run.ts';
import { ByteBudget, countOmitted, EXCERPT_BYTES } from '../core/size.ts';
import { type Attention, AttentionSchema, registryAttention } from '../views/attention.ts';
import { jobView, ShortJobSchema, shortJob } from '../views/job.ts';

const JobProcessSchema = v.object({ job: v.string(), ...ProcessSchema.entries });

export const EndedSchema = v.object({
  jobs: v.array(v.object({ ...ShortJobSchema.entries, run: v.optional(v.string()) })),
  /** The processes that the jobs had when they were asked to stop. */
  snapshot: v.array(JobProcessSchema),
  survivors: v.array(JobProcessSchema),
  attention: v.array(AttentionSchema),
  omitted: v.optional(v.string()),
});
export type Ended = v.InferOutput<typeof EndedSchema>;

/** @param named Jobs to report even if they had finished already. */
export async function endJobs(
  opened: OpenRun,
  isChosen: (marker: Marker) => boolean,
  ending: Ending,
  named: string[] = [],
): Promise<Ended> {
  const { run, context } = opened;
  await abandonCallbacks(run, isChosen);
  const { jobs, snapshot } = await terminate(run, isChosen, ending, context.env);
  // The jobs that were ended here may have an `on_done` that now needs a supervisor.
  await opened.attend();
  const ended: Ended = { jobs: [], snapshot, survivors: [], attention: [] };
  const endedHere = new Set(jobs);
  for (const job of new Set([...named, ...jobs])) {
    try {
      const view = jobView(run, job, null);
      ended.jobs.push(shortJob(view, EXCERPT_BYTES.short));
      if (endedHere.has(job))
        ended.survivors.push(...view.survivors.map((survivor) => ({ job, ...survivor })));
    } catch (error) {
      ended.attention.push(registryAttention(error, job));
    }
  }
  return ended;
}

export async function stopKeepingWarm(
  { run }: OpenRun,
  bases: string[],
  expired?: true,
): Promise<void> {
  if (bases.length === 0) return;
  await withLock(run, (locked) => {
    for (const name of bases) {
      updateBase(locked, name, (base) => ({
        ...base,
        keep_warm: null,
        expired: expired ?? base.expired,
      }));
    }
  });
}

export function endedReply(
  parts: Ended[],
  full: boolean,
  problems: Attention[] = [],
): Reply<Ended> {
  const all = {
    jobs: parts.flatMap(({ jobs }) => jobs),
    snapshot: parts.flatMap(({ snapshot }) => snapshot),
    survivors: parts.flatMap(({ survivors }) => survivors),
    attention: [...problems, ...parts.flatMap(({ attention }) => attention)],
  };
  const shown = new ByteBudget(full).share(all);
  const omitted = countOmitted(all, shown)
    ? `Not all is shown of ${all.jobs.length} jobs: see \`forks list --all --full\`.`
    : undefined;
  const isClean = all.survivors.length === 0 && problems.length === 0;
  return { data: { ...shown, omitted }, exitCode: isClean ? EXIT.done : EXIT.failed };
}
