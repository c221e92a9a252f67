import * as v from 'valibot';
import { flag } from '../registry/fields.ts';
import type { Fork } from '../registry/fork.ts';
import { PatternSchema, SelectorSchema } from '../registry/names.ts';
import { selectName, selectNames } from '../registry/select.ts';
import { ISOLATION_FLAGS, JOB_FLAGS, WORK_FLAGS } from '../registry/settings.ts';
import { assertStillLatest, finishedFork, LaterJobs } from '../supervisor/plan/later-jobs.ts';
import { launchOrder } from '../supervisor/plan/launch-order.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';
import { ANSWER_SCHEMA_FLAG, readAnswerSchema } from './input/answer-schema.ts';
import { BRIEF_FLAGS, briefWarnings, readBrief } from './input/brief.ts';
import { IMAGE_FLAG, imagePaths } from './input/images.ts';
import { LAUNCH_FLAGS, LaunchReplySchema, launch, launchReply } from './launching/launch.ts';
import { assertAllSendable } from './launching/remote.ts';

export const continueFork = defineCommand({
  name: 'continue',
  group: 'Launch',
  summary: "Make a further call in a finished fork's own session, however it ended",
  effect: 'write',
  positionals: ['name'],
  input: {
    name: v.pipe(SelectorSchema, v.description('The fork')),
    ...BRIEF_FLAGS,
    ...LAUNCH_FLAGS,
    ...JOB_FLAGS,
    check: WORK_FLAGS.check,
    setup: WORK_FLAGS.setup,
    retries: WORK_FLAGS.retries,
    remote: WORK_FLAGS.remote,
    ...ISOLATION_FLAGS,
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
  examples: [`continue auth-review --prompt 'Now fix the first two findings'`],

  async run(input, context) {
    const opened = await openRun(input, context);
    const brief = await readBrief(input, context);
    const fork = finishedFork(opened.run, selectName(opened.run, input.name, 'whole'));
    const answer_schema = await readAnswerSchema(input.answer_schema, context);
    const later = new LaterJobs(opened, { ...input, answer_schema });
    const job = later.plan(fork, {
      cause: { type: 'follow_up', runs_setup: input.setup !== undefined },
      brief,
      images: imagePaths(input.image, context),
      parents: parentsOf(fork, input.after ?? []),
    });
    await assertAllSendable(opened, [job]);

    const specs = await launch(opened, {
      submissions(locked) {
        assertStillLatest(locked, fork);
        return [job];
      },
    });
    const reply = await launchReply(opened, specs, input, [
      ...later.warnings,
      ...briefWarnings(brief),
    ]);
    return { ...reply, data: { ...reply.data, estimate_usd: later.coldUsd } };
  },
});

/** Refuses a parent that itself still waits for this fork. */
function parentsOf({ run, name }: Fork, given: string[]): string[] {
  const parents = selectNames(run, given, 'whole').filter(
    (parent) => parent !== name || given.includes(name),
  );
  launchOrder(run, new Map([[name, parents]]));
  return parents;
}
