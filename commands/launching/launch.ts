import * as v from 'valibot';
import { unmarkDropped } from '../../registry/dropped.ts';
import { flag } from '../../registry/fields.ts';
import { readHolds } from '../../registry/holds.ts';
import { withLock } from '../../registry/lock.ts';
import { noteContact } from '../../registry/markers.ts';
import { jobId } from '../../registry/names.ts';
import { StatusSchema } from '../../registry/result.ts';
import type { Spec } from '../../registry/spec.ts';
import { supervisorFor } from '../../supervisor/detach.ts';
import { shellVariables } from '../../supervisor/environment.ts';
import type { JobPlan } from '../../supervisor/plan/submit.ts';
import { enqueue } from '../../supervisor/plan/submit.ts';
import { assertTemplates } from '../../supervisor/plan/templates.ts';
import { holdFinder } from '../../supervisor/queue/held.ts';
import { upgradeRun } from '../../supervisor/upgrade.ts';
import { plural } from '../../system/text.ts';
import type { Reply } from '../core/command.ts';
import type { OpenRun } from '../core/open-run.ts';
import { countOmitted } from '../core/size.ts';
import { WaitReplySchema } from '../waiting/collect.ts';
import { namedJobs } from '../waiting/scope.ts';
import { TIMEOUT_FLAG, waitFor } from '../waiting/wait-for.ts';

const UNUSED_TIMEOUT =
  "--timeout-s does nothing without --wait. A job's deadline is --max-minutes.";

export const LAUNCH_FLAGS = {
  wait: v.optional(flag('Block, and reply as `wait` does for these jobs')),
  ...TIMEOUT_FLAG,
};

const NOTICES = {
  warnings: v.optional(v.array(v.string())),
  /** What a `continue` of a cold fork will pay for its context. */
  estimate_usd: v.optional(v.nullable(v.number())),
};

const JobSchema = v.object({ job: v.string(), name: v.string(), status: StatusSchema });
export type Launched = v.InferOutput<typeof JobSchema>;

export const SKIPPED_FIELDS = {
  /** The latest jobs of the tasks that an earlier command had started, failures first. */
  skipped: v.optional(v.array(JobSchema)),
  /** How many entries did not fit in the reply. `--full` or `list --all` shows them. */
  omitted: v.optional(v.number()),
};

export const LaunchedSchema = v.object({
  jobs: v.array(JobSchema),
  ...SKIPPED_FIELDS,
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

/** Queues jobs, for the supervisor that has the caller's environment. */
export async function launch(
  { run, context }: OpenRun,
  { submissions, beforeStart }: JobPlan,
): Promise<Spec[]> {
  await upgradeRun(run, context.env);
  run.create();
  noteContact(run);
  return withLock(run, (locked) => {
    const batch = submissions(locked).map((job) => ({
      ...job,
      spec: {
        ...job.spec,
        launched_from: context.cwd,
        shell_variables: shellVariables(context.env),
      },
    }));
    if (!batch[0]) return [];
    assertTemplates(run, batch[0].spec.kind);
    return enqueue(locked, batch, (specs) => {
      beforeStart?.(locked, specs);
      // Only naming a dropped fork gives it a job, and that brings it back.
      for (const { name, job } of specs) if (job !== jobId(name, 1)) unmarkDropped(locked, name);
      return supervisorFor(locked, context.env);
    });
  });
}

export async function launchReply(
  opened: OpenRun,
  specs: Spec[],
  input: { wait?: boolean; timeout_s?: number },
  notices: string[],
  skipped: Launched[] = [],
): Promise<Reply<LaunchReply>> {
  const holdOn = holdFinder(readHolds(opened.run));
  const hold = specs.map(holdOn).find((found) => found !== undefined);
  const held = hold ? [`The queue is held (${hold.kind}); \`forks list\` says why.`] : [];
  const unused = input.timeout_s !== undefined && !input.wait ? [UNUSED_TIMEOUT] : [];
  const warnings = [...held, ...unused, ...skipWarnings(skipped), ...notices];

  if (input.wait) {
    const scope = namedJobs(
      opened.run,
      [...specs, ...skipped].map(({ name }) => name),
    );
    return waitFor(opened, scope, { mode: 'all', timeoutS: input.timeout_s, warnings });
  }
  const launched = specs.map(({ job, name }) => ({ job, name, status: 'queued' as const }));
  const { entries: jobs, ...rest } = fitLaunch(opened, launched, skipped, warnings);
  const attended = specs.find(({ settings }) => !settings.unattended);
  return {
    data: {
      jobs,
      ...rest,
      orphan_after_s: attended?.settings.orphan_after_s ?? null,
      next: opened.next('wait --all'),
    },
  };
}

/** As much of a launch's lists as one reply has room for. */
export function fitLaunch<Entry>(
  opened: OpenRun,
  entries: Entry[],
  skipped: Launched[],
  warnings: string[],
) {
  const failuresFirst = skipped.toSorted((a, b) => Number(hasFailed(b)) - Number(hasFailed(a)));
  const shown = opened.budget().share({ warnings, entries, skipped: failuresFirst });
  return {
    entries: shown.entries,
    skipped: skipped.length > 0 ? shown.skipped : undefined,
    omitted: countOmitted({ entries, skipped }, shown),
    warnings: warnings.length > 0 ? shown.warnings : undefined,
  };
}

export function skipWarnings(skipped: Launched[]): string[] {
  if (skipped.length === 0) return [];
  const failures = skipped.filter(hasFailed).length;
  const advice = failures > 0 ? ` Add --redo to restart the ${failures} that failed.` : '';
  return [`Skipped ${plural(skipped.length, 'task')} that had been started before.${advice}`];
}

function hasFailed({ status }: Launched): boolean {
  return !['queued', 'running', 'ok'].includes(status);
}
