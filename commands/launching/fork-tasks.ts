// Starts a fork for each task of a list that has been read.

import * as v from 'valibot';
import { flag, whole } from '../../registry/fields.ts';
import { NameSchema, PatternSchema } from '../../registry/names.ts';
import {
  ISOLATION_FLAGS,
  JOB_FLAGS,
  mergeTerms,
  readSettings,
  WORK_FLAGS,
} from '../../registry/settings.ts';
import type { TaskCause } from '../../registry/spec.ts';
import { staleWarnings } from '../../supervisor/packing/stale.ts';
import { LaterJobs } from '../../supervisor/plan/later-jobs.ts';
import { contextSubmissions, recordLayers } from '../../supervisor/plan/layers.ts';
import { assertNoBaseSchema, Planner } from '../../supervisor/plan/planner.ts';
import { assertScopeFields } from '../../supervisor/plan/scope.ts';
import type { Submission } from '../../supervisor/plan/submit.ts';
import { planWorktrees } from '../../supervisor/plan/worktrees.ts';
import type { OpenRun } from '../core/open-run.ts';
import { ANSWER_SCHEMA_FLAG, readAnswerSchema } from '../input/answer-schema.ts';
import { BRIEF_FLAGS, briefWarnings } from '../input/brief.ts';
import { REVIEW_BRIEF_FLAG, readReview } from '../input/review.ts';
import { TASK_FLAGS } from '../tasks/input.ts';
import type { Task } from '../tasks/task.ts';
import { atRow } from '../tasks/task.ts';
import { checkAttempts } from './attempts.ts';
import { preview } from './fork-preview.ts';
import type { DueTask } from './fork-selection.ts';
import { selectTasks } from './fork-selection.ts';
import { forgetProof, forkableBase } from './forkable.ts';
import { LAUNCH_FLAGS, type Launched, launch, launchReply } from './launch.ts';
import { assertSendable } from './remote.ts';
import { CONTEXT_FLAG, readContexts } from './task-context.ts';

export const FORK_INPUT = {
  base: v.pipe(NameSchema, v.description('The base to fork')),
  name: v.optional(
    v.pipe(
      NameSchema,
      v.description('A name for the fork (default: BASE-1, BASE-2, …); with --tasks, a prefix'),
    ),
  ),
  ...BRIEF_FLAGS,
  ...TASK_FLAGS,
  attempts: v.optional(whole(1, 'Start each task this many times, as NAME-1, NAME-2, …')),
  with_results: v.optional(
    v.pipe(
      v.array(PatternSchema),
      v.description('Forks to wait for, however they end, and whose results it is given'),
    ),
  ),
  ...CONTEXT_FLAG,
  ...ANSWER_SCHEMA_FLAG,
  dry_run: v.optional(flag('Check everything and show what would start, but start nothing')),
  redo: v.optional(flag('Start again the tasks that did not end ok')),
  force: v.optional(flag('Go ahead although the base has drifted')),
  ...LAUNCH_FLAGS,
  ...JOB_FLAGS,
  ...WORK_FLAGS,
  ...ISOLATION_FLAGS,
  ...REVIEW_BRIEF_FLAG,
};
type ForkInput = v.InferOutput<v.ObjectSchema<typeof FORK_INPUT, undefined>>;

/** @param readFrom A checkout to read `--context` from, in place of the base's own. */
export async function forkTasks(
  opened: OpenRun,
  input: ForkInput,
  { tasks, warnings: listWarnings }: { tasks: Task[]; warnings: string[] },
  readFrom?: string,
) {
  const { run, context } = opened;
  const base = forkableBase(opened, input.base);
  const flags = {
    ...input,
    review: readReview(input, context),
    answer_schema: await readAnswerSchema(input.answer_schema, context),
  };
  if ([flags, ...tasks.map(({ settings }) => settings)].some((terms) => terms.answer_schema)) {
    assertNoBaseSchema(base.profile);
  }

  const planner = new Planner(opened, { ...base, source: base }, flags);
  // The command's own flags first, so that no row is blamed for them.
  planner.settingsWith({});
  const settings = tasks.map((task) =>
    atRow(task.where, () => planner.settingsWith(task.settings, task.images)),
  );
  if (tasks.length === 0) {
    if (!input.dry_run) return launchReply(opened, [], input, listWarnings);
    const findings = { mayMissCache: false, warnings: listWarnings };
    return { data: preview(opened, base, { due: [], skipped: [] }, findings) };
  }
  assertScopeFields(
    planner.allSettings.flatMap(({ may_change }) => may_change ?? []),
    tasks,
  );
  const folderWarnings = checkAttempts(
    settings.filter((_, index) => (tasks[index]?.attempts ?? input.attempts ?? 1) > 1),
  );
  const needsWorktrees = planner.allSettings.some(({ worktree }) => worktree);
  const worktrees = needsWorktrees ? await planWorktrees(opened, base, planner.allSettings) : null;
  await assertSendable(opened, base.profile, planner.allSettings);
  const contexts = await readContexts(opened, { base, planner, readFrom }, input.context, tasks);
  const longest = tasks.reduce((a, b) => (b.prompt.length > a.prompt.length ? b : a));
  const warnings = [
    ...planner.warnings,
    ...(worktrees?.warnings ?? []),
    ...folderWarnings,
    ...staleWarnings(opened, base, readSettings(run, input)),
    ...contexts.warnings,
    ...listWarnings,
    ...briefWarnings(longest.prompt),
  ];
  const select = () => selectTasks(run, base.name, tasks, input);
  if (input.dry_run) {
    const { mayMissCache } = planner;
    const selection = select();
    const plan = contexts.plan(selection.due);
    return { data: preview(opened, base, selection, { mayMissCache, warnings, context: plan }) };
  }

  const later = new LaterJobs(opened, flags);
  const redos = new Map<string, Submission>();
  for (const task of input.redo ? select().due : []) {
    if (!task.failed) continue;
    const { settings: own, images, after: parents } = task;
    const hasContext = Boolean(input.context ?? task.context);
    const restated = {
      brief: task.prompt,
      base: base.name,
      flags: own,
      cause: causeOf(task),
      images,
      parents,
      hasContext,
    };
    redos.set(task.failed.latest.job, await later.redo(task.failed, restated));
  }
  warnings.push(...later.warnings.filter((warning) => !warnings.includes(warning)));

  const submissionOf = (task: DueTask): Submission[] => {
    const { name, failed, settings: own, images, after, withResults } = task;
    // One that has failed only since the redos were planned is left for the next command.
    if (failed) return [redos.get(failed.latest.job) ?? []].flat();
    const launched = planner.launchWith(own, images);
    const spec = {
      ...launched,
      name,
      kind: 'fork' as const,
      cause: causeOf(task),
      given: mergeTerms(flags, own),
      worktree:
        (launched.settings.worktree && worktrees?.worktreeOf(name, launched.settings)) || null,
      images,
      parents: after,
      after: [...new Set([...after, ...withResults])],
    };
    return [{ spec, brief: task.prompt }];
  };
  let skipped: Launched[] = [];
  const specs = await launch(opened, {
    submissions() {
      const selection = select();
      skipped = selection.skipped;
      const forks = selection.due.flatMap(submissionOf);
      return contextSubmissions(contexts.plan(selection.due), planner, base, forks);
    },
    beforeStart(locked, queued) {
      recordLayers(locked, base, queued);
      if (planner.mayMissCache) forgetProof(locked, base.name);
    },
  });
  // A layer that fails costs no task its files, so it does not fail the command.
  const forks = specs.filter(({ kind }) => kind !== 'train');
  return launchReply(opened, forks, input, warnings, skipped);
}

function causeOf({ fields, attemptOf, withResults }: DueTask): TaskCause {
  return { type: 'task', fields, attempt_of: attemptOf, with_results: withResults };
}
