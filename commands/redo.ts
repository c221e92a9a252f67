import * as v from 'valibot';
import { flag } from '../registry/fields.ts';
import { JobPatternSchema, NameSchema } from '../registry/names.ts';
import { ISOLATION_FLAGS, JOB_FLAGS, WORK_FLAGS } from '../registry/settings.ts';
import { LaterJobs } from '../supervisor/plan/later-jobs.ts';
import type { Submission } from '../supervisor/plan/submit.ts';
import { noticeOutsideMerges } from '../workspace/merge/outside-merges.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';
import { clipBytes, EXCERPT_BYTES } from './core/size.ts';
import { ANSWER_SCHEMA_FLAG, readAnswerSchema } from './input/answer-schema.ts';
import { BRIEF_FLAGS, readBriefIfGiven } from './input/brief.ts';
import { REVIEW_BRIEF_FLAG, readReview } from './input/review.ts';
import { forgetProof, forkableBase } from './launching/forkable.ts';
import {
  fitLaunch,
  LAUNCH_FLAGS,
  LaunchReplySchema,
  launch,
  launchReply,
  SKIPPED_FIELDS,
} from './launching/launch.ts';
import { selectRedos, stillDue } from './launching/redo-selection.ts';
import { assertAllSendable } from './launching/remote.ts';
import { newBriefs } from './tasks/new-brief.ts';

export const RedoPreviewSchema = v.object({
  /** The forks that would start, each with the job that it would repeat. */
  tasks: v.array(v.object({ name: v.string(), repeats: v.string(), prompt: v.string() })),
  ...SKIPPED_FIELDS,
  warnings: v.optional(v.array(v.string())),
});

export const redo = defineCommand({
  name: 'redo',
  group: 'Launch',
  summary: 'Start again the forks that failed, with their saved briefs and settings',
  effect: 'write',
  positionals: ['names'],
  input: {
    names: v.optional(
      v.pipe(v.array(JobPatternSchema), v.description('Forks, or patterns with * (default: all)')),
    ),
    prompt: v.optional(
      v.pipe(v.string(), v.description('A new brief, with {field}, or {prompt} for the saved one')),
    ),
    brief: BRIEF_FLAGS.brief,
    base: v.optional(v.pipe(NameSchema, v.description('Another base to start from'))),
    unchanged: v.optional(flag('Also the worktree forks that ended ok but changed nothing')),
    dry_run: v.optional(flag('Check everything and show what would start, but start nothing')),
    force: v.optional(flag('Go ahead although the base has drifted')),
    ...ANSWER_SCHEMA_FLAG,
    ...LAUNCH_FLAGS,
    ...JOB_FLAGS,
    check: WORK_FLAGS.check,
    setup: WORK_FLAGS.setup,
    retries: WORK_FLAGS.retries,
    remote: WORK_FLAGS.remote,
    ...ISOLATION_FLAGS,
    ...REVIEW_BRIEF_FLAG,
  },
  output: v.union([LaunchReplySchema, RedoPreviewSchema]),
  examples: ['redo --dry-run', `redo 'fix-*' --unchanged --max-minutes 30 --wait`],

  async run(input, context) {
    const opened = await openRun(input, context);
    noticeOutsideMerges(opened.run, context.env);
    const { names = [], unchanged = false } = input;
    const base = input.base && forkableBase(opened, input.base).name;
    const { due, skipped, warnings } = selectRedos(opened.run, names, unchanged, base);
    for (const name of new Set(due.map(({ latest }) => base ?? latest.base)))
      forkableBase(opened, name);
    const template = await readBriefIfGiven(input, context);
    const { briefs, warnings: briefWarnings } = newBriefs(due, template);
    const startsOver = template !== null || base !== undefined;
    const answer_schema = await readAnswerSchema(input.answer_schema, context);
    const later = new LaterJobs(opened, {
      ...input,
      answer_schema,
      review: readReview(input, context),
    });
    const jobs: Submission[] = [];
    for (const fork of due) {
      jobs.push(await later.redo(fork, { brief: briefs.get(fork.name), base, startsOver }));
    }
    await assertAllSendable(opened, jobs);
    const notices = [
      ...(due.length === 0 ? ['There is nothing to redo.'] : []),
      ...warnings,
      ...briefWarnings,
      ...later.warnings,
    ];

    if (input.dry_run) {
      const whole = due.map((fork, index) => ({
        name: fork.name,
        repeats: ((startsOver && fork.task) || fork.jobToRedo()).job,
        prompt: clipBytes(
          jobs[index]?.brief ?? '',
          opened.full ? Number.POSITIVE_INFINITY : EXCERPT_BYTES.medium,
        ),
      }));
      const { entries: tasks, ...rest } = fitLaunch(opened, whole, skipped, notices);
      return { data: { tasks, ...rest } };
    }
    if (due.length === 0) return launchReply(opened, [], input, notices, skipped);
    const specs = await launch(opened, {
      submissions: (locked) => stillDue(locked, due, jobs),
      beforeStart(locked) {
        for (const base of later.doubtfulBases) forgetProof(locked, base);
      },
    });
    return launchReply(opened, specs, input, notices, skipped);
  },
});
