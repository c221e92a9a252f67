import * as v from 'valibot';
import { flag } from '../registry/fields.ts';
import type { Fork } from '../registry/fork.ts';
import { JobPatternSchema, PatternSchema } from '../registry/names.ts';
import { selectNames } from '../registry/select.ts';
import { ISOLATION_FLAGS, JOB_FLAGS, WORK_FLAGS } from '../registry/settings.ts';
import { assertStillLatest, finishedFork, LaterJobs } from '../supervisor/plan/later-jobs.ts';
import { launchOrder } from '../supervisor/plan/launch-order.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';
import { ANSWER_SCHEMA_FLAG, readAnswerSchema } from './input/answer-schema.ts';
import { BRIEF_FLAGS, briefWarnings, readBrief } from './input/brief.ts';
import { IMAGE_FLAG, imagePaths } from './input/images.ts';
import { REVIEW_BRIEF_FLAG, readReview } from './input/review.ts';
import { LAUNCH_FLAGS, LaunchReplySchema, launch, launchReply } from './launching/launch.ts';
import { assertAllSendable } from './launching/remote.ts';
import { rowOf } from './tasks/formats/row.ts';
import { atRow } from './tasks/task.ts';
import { placeholderKeys, Template } from './tasks/template.ts';

/** A follow-up goes on from the fork's own work. */
const { start: _start, ...FOLLOW_UP_ISOLATION } = ISOLATION_FLAGS;

export const continueFork = defineCommand({
  name: 'continue',
  group: 'Launch',
  summary: "Make a further call in a finished fork's own session, however it ended",
  effect: 'write',
  positionals: ['name', 'others'],
  input: {
    name: v.pipe(JobPatternSchema, v.description('The fork, or a pattern')),
    others: v.optional(
      v.pipe(
        v.array(JobPatternSchema),
        v.description(
          "Further forks and patterns. {field} in the brief is filled from each one's task",
        ),
      ),
    ),
    ...BRIEF_FLAGS,
    ...LAUNCH_FLAGS,
    ...JOB_FLAGS,
    check: WORK_FLAGS.check,
    setup: WORK_FLAGS.setup,
    retries: WORK_FLAGS.retries,
    remote: WORK_FLAGS.remote,
    ...FOLLOW_UP_ISOLATION,
    ...REVIEW_BRIEF_FLAG,
    ...ANSWER_SCHEMA_FLAG,
    ...IMAGE_FLAG,
    after: v.optional(
      v.pipe(v.array(PatternSchema), v.description('Forks that must end ok first')),
    ),
    force: v.optional(
      flag('Fork again one that never had a session, although the base has drifted'),
    ),
  },
  output: LaunchReplySchema,
  examples: [
    `continue auth-review --prompt 'Now fix the first two findings'`,
    `continue 'fix-*' '!fix-auth' --prompt 'Also test {file}'`,
  ],

  async run(input, context) {
    const opened = await openRun(input, context);
    const brief = await readBrief(input, context);
    const given = [input.name, ...(input.others ?? [])];
    const forks = selectNames(opened.run, given, 'whole').map((name) =>
      finishedFork(opened.run, name),
    );
    const briefs = briefsFor(forks, brief);
    const answer_schema = await readAnswerSchema(input.answer_schema, context);
    const later = new LaterJobs(opened, {
      ...input,
      answer_schema,
      review: readReview(input, context),
    });
    const images = imagePaths(input.image, context);
    const jobs = forks.map((fork) =>
      later.plan(fork, {
        cause: { type: 'follow_up', runs_setup: input.setup !== undefined },
        brief: briefs.get(fork.name) ?? brief,
        images,
        parents: parentsOf(fork, input.after ?? []),
      }),
    );
    launchOrder(opened.run, new Map(jobs.map(({ spec }) => [spec.name, spec.after ?? []])));
    await assertAllSendable(opened, jobs);

    const specs = await launch(opened, {
      submissions(locked) {
        for (const fork of forks) assertStillLatest(locked, fork);
        return jobs;
      },
    });
    const reply = await launchReply(opened, specs, input, [
      ...later.warnings,
      ...briefWarnings(brief),
    ]);
    return { ...reply, data: { ...reply.data, estimate_usd: later.coldUsd } };
  },
});

/** A pattern does not take in the fork itself. */
function parentsOf({ run, name }: Fork, given: string[]): string[] {
  return selectNames(run, given, 'whole').filter(
    (parent) => parent !== name || given.includes(name),
  );
}

/** Empty if the brief names no field of their tasks. Braces are then only text. */
function briefsFor(forks: Fork[], brief: string): Map<string, string> {
  const rows = forks.map(({ name, fields = {} }) => rowOf(name, Object.entries(fields)));
  const labels = new Map(
    rows.flatMap(({ fields }) => [...fields].map(([key, { label }]) => [key, label] as const)),
  );
  if (!placeholderKeys(brief).some((key) => labels.has(key))) return new Map();
  const template = new Template(brief, labels);
  return new Map(
    rows.map((row) => [row.where, atRow(row.where, () => template.fill(template.valuesOf(row)))]),
  );
}
