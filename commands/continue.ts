import * as v from 'valibot';
import { flag } from '../registry/fields.ts';
import { PatternSchema, SelectorSchema } from '../registry/names.ts';
import { selectName } from '../registry/select.ts';
import { ISOLATION_FLAGS, JOB_FLAGS, WORK_FLAGS } from '../registry/settings.ts';
import { finishedFork, planContinue } from '../supervisor/plan/continuation.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';
import { ANSWER_SCHEMA_FLAG, readAnswerSchema } from './input/answer-schema.ts';
import { BRIEF_FLAGS, briefWarnings, readBrief } from './input/brief.ts';
import { IMAGE_FLAG, imagePaths } from './input/images.ts';
import { LAUNCH_FLAGS, LaunchReplySchema, launch, launchReply } from './launching/launch.ts';
import { assertSendable, notRemotely } from './launching/remote.ts';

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
    const name = selectName(opened.run, input.name, 'whole');
    const previous = finishedFork(opened.run, name);
    const remote = input.remote ?? previous.settings.remote;
    if (remote && !previous.worktree) {
      throw notRemotely(`${name} has no worktree, so a worker's changes could not come back.`);
    }
    const images = imagePaths(input.image, context);
    const request = {
      brief,
      flags: { ...input, remote },
      images,
      after: input.after,
      answerSchema: await readAnswerSchema(input.answer_schema, context),
    };
    const plan = planContinue(opened, previous, request);
    await assertSendable(opened, plan.profile, [plan.settings]);
    const warnings = [...plan.warnings, ...briefWarnings(brief)];
    const reply = await launchReply(opened, await launch(opened, plan), input, warnings);
    return { ...reply, data: { ...reply.data, estimate_usd: plan.coldUsd } };
  },
});
