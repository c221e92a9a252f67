import * as v from 'valibot';
import { flag } from '../../registry/fields.ts';
import { readHolds } from '../../registry/holds.ts';
import { noteContact } from '../../registry/markers.ts';
import { StatusSchema } from '../../registry/result.ts';
import type { Spec } from '../../registry/spec.ts';
import { launchSupervisor } from '../../supervisor/detach.ts';
import { withLock } from '../../supervisor/lock.ts';
import { holdFinder } from '../../supervisor/queue/held.ts';
import { enqueue, type Submission } from '../../supervisor/queue/submit.ts';
import type { Reply } from '../command.ts';
import type { OpenRun } from '../open-run.ts';
import { CONTENT_BYTES, Room } from '../views/size.ts';
import { WaitReplySchema } from '../waiting/collect.ts';
import { namedJobs } from '../waiting/scope.ts';
import { TIMEOUT_FLAG, waitFor } from '../waiting/wait-for.ts';

const WARNING_BYTES = 1500;

export const LAUNCH_FLAGS = {
  wait: v.optional(flag('Block, and reply as `wait` does for these jobs')),
  ...TIMEOUT_FLAG,
};

const NOTICES = {
  warnings: v.optional(v.array(v.string())),
  /** What a `continue` of a cold fork will pay for its context. */
  estimate_usd: v.optional(v.nullable(v.number())),
};

export const LaunchedSchema = v.object({
  jobs: v.array(v.object({ job: v.string(), name: v.string(), status: StatusSchema })),
  /** Jobs that were launched too, but did not fit in the reply. `list --all` shows them. */
  omitted: v.optional(v.number()),
  /** How long the jobs go on with nobody calling forks. Null if they are unattended. */
  orphan_after_s: v.nullable(v.number()),
  ...NOTICES,
  next: v.nullable(v.string()),
});

export const LaunchReplySchema = v.union([
  LaunchedSchema,
  v.object({ ...WaitReplySchema.entries, ...NOTICES }),
]);
export type LaunchReply = v.InferOutput<typeof LaunchReplySchema>;

export interface Launch {
  /** Runs under the run's lock, so what it checks still holds when the jobs are made. */
  submissions(): Submission[];
  /** Runs once the jobs are written, and before any can start. */
  beforeStart?(): void;
}

/** Queues jobs, and starts one supervisor for them with the caller's environment. */
export async function launch(
  { run, context }: OpenRun,
  { submissions, beforeStart }: Launch,
): Promise<Spec[]> {
  run.create();
  noteContact(run);
  return withLock(run, () => {
    const batch = submissions().map((job) => ({
      ...job,
      spec: { ...job.spec, launched_from: context.cwd },
    }));
    if (batch.length === 0) return [];
    return enqueue(run, batch, () => {
      beforeStart?.();
      return launchSupervisor(run, context.env);
    });
  });
}

export async function launchReply(
  opened: OpenRun,
  specs: Spec[],
  input: { wait?: boolean; timeout_s?: number },
  notices: string[],
): Promise<Reply<LaunchReply>> {
  const holdOn = holdFinder(readHolds(opened.run));
  const hold = specs.map(holdOn).find((found) => found !== undefined);
  const all = hold
    ? [`The queue is held (${hold.kind}); \`forks list\` says why.`, ...notices]
    : notices;
  const warnings = all.length > 0 ? new Room(opened.full, WARNING_BYTES).take(all) : undefined;

  if (input.wait) {
    const scope = namedJobs(
      opened.run,
      specs.map(({ name }) => name),
    );
    const reply = await waitFor(opened, scope, { mode: 'all', timeoutS: input.timeout_s });
    return { ...reply, data: { ...reply.data, warnings } };
  }
  const launched = specs.map(({ job, name }) => ({ job, name, status: 'queued' as const }));
  const jobs = new Room(opened.full, CONTENT_BYTES - WARNING_BYTES).take(launched);
  const attended = specs.find(({ settings }) => !settings.unattended);
  return {
    data: {
      jobs,
      omitted: specs.length - jobs.length || undefined,
      orphan_after_s: attended?.settings.orphan_after_s ?? null,
      warnings,
      next: opened.next('wait --all'),
    },
  };
}
